//! What apply runs, and the files that it looks at first.

use orogen_value::Str;
use serde::{Deserialize, Serialize};

use super::InstanceKey;
use crate::file::convert::{Restored, Stores, stored_enum, stored_struct};

stored_struct! {
    Frame for crate::Frame {
        module: u32,
        parent: Option<u32>,
        key: InstanceKey,
    }
}

stored_struct! {
    Group for crate::Group {
        frame: u32,
        node: u32,
    }
}

stored_struct! {
    Expansion for crate::Expansion {
        group: Group,
        keys: Option<Vec<InstanceKey>>,
    }
}

stored_enum! {
    Step for crate::Step {
        Evaluate(group: Group),
        Put(change: u32, group: Group),
        Delete(change: u32),
        Forget(change: u32),
        Discard(index: u32),
        Check(change: u32, group: Group),
        Invoke(index: u32),
        Join,
    }
}

stored_struct! {
    Steps for crate::Steps {
        frames: Vec<Frame>,
        expansions: Vec<Expansion>,
        steps: Vec<Step>,
        edges: Vec<(u32, u32)>,
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct FilesRead {
    reads: Vec<FileRead>,
    working_dir: Option<String>,
    home_dir: Option<String>,
}

impl Stores<crate::FilesRead> for FilesRead {
    fn store(files: &crate::FilesRead) -> Self {
        Self {
            reads: Stores::store(&files.reads),
            working_dir: files.working_dir.clone(),
            home_dir: files.home_dir.clone(),
        }
    }

    fn restore(self) -> Restored<crate::FilesRead> {
        let Self { reads, working_dir, home_dir } = self;
        Ok(crate::FilesRead { reads: reads.restore()?, working_dir, home_dir, own_file: None })
    }
}

stored_struct! {
    FileRead for crate::FileRead {
        query: FileQuery,
        expected: Expected,
        node: Option<u32>,
        is_secret: bool,
    }
}

stored_struct! {
    FileQuery for orogen_expr::FileQuery {
        aspect: FileAspect,
        path: Str,
        pattern: Str,
    }
}

stored_enum! {
    FileAspect for orogen_expr::FileAspect {
        Content,
        Existence,
        Listing,
    }
}

stored_enum! {
    Expected for crate::Expected {
        Absent,
        Fingerprint(digest: String),
        Present,
    }
}
