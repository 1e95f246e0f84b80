//! The indented trees that `modules` and `providers` print.

pub struct Branch {
    pub label: String,
    pub children: Vec<Branch>,
}

pub fn draw(branches: &[Branch]) -> String {
    let mut text = String::from(".\n");
    draw_level(branches, "", &mut text);
    text
}

fn draw_level(branches: &[Branch], indent: &str, text: &mut String) {
    for (index, branch) in branches.iter().enumerate() {
        let (fork, below) = if index + 1 == branches.len() { ("└── ", "    ") } else { ("├── ", "│   ") };
        text.extend([indent, fork, &branch.label, "\n"]);
        draw_level(&branch.children, &format!("{indent}{below}"), text);
    }
}
