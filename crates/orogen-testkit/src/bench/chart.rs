//! The benchmark's ratios as an SVG bar chart on a logarithmic scale.

use super::Row;

const LEFT: f64 = 140.0;
const PER_DECADE: f64 = 170.0;
const TOP: usize = 56;
const PER_ROW: usize = 22;

pub fn chart(rows: &[Row]) -> String {
    let mut rows: Vec<_> = rows.iter().map(|row| (row.name, row.ratio())).collect();
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    let bottom = TOP + PER_ROW * rows.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='12' y='22' font-weight='bold'>Times faster than the faster of OpenTofu and Terraform (log scale)</text>\n",
        bottom + 12
    );
    for decade in 0..4 {
        let (x, label) = (LEFT + PER_DECADE * f64::from(decade), 10_i32.pow(decade));
        svg += &format!(
            "<path d='M{x} {}V{bottom}' stroke='#ccc'/><text x='{x}' y='{}' text-anchor='middle' fill='#555'>{label}x</text>\n",
            TOP - 6,
            TOP - 10
        );
    }
    for (index, (name, ratio)) in rows.into_iter().enumerate() {
        let (y, width) = (TOP + PER_ROW * index, (PER_DECADE * ratio.log10()).max(1.0));
        let digits = usize::from(ratio < 10.0);
        svg += &format!("<rect x='{LEFT}' y='{y}' width='{width:.0}' height='16' fill='#2f6f9f'/>");
        svg += &format!("<text x='{}' y='{}' text-anchor='end'>{name}</text>", LEFT - 8.0, y + 13);
        svg += &format!("<text x='{:.0}' y='{}'>{ratio:.digits$}x</text>\n", LEFT + width + 6.0, y + 13);
    }
    svg + "</svg>\n"
}
