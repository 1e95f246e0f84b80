//! The state reader. Whatever it accepts and can write must read back and be written the same way again.
#![no_main]

use orogen_addr::Dialect;
use orogen_state::StateFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = StateFile::read(bytes.to_vec(), "input") else { return };
    for dialect in [Dialect::OpenTofu, Dialect::Terraform] {
        let Ok(written) = file.write(dialect) else { continue };
        let reread = StateFile::read(written.clone(), "output").expect("a written state can be read");
        assert_eq!(reread.write(dialect).expect("and written again"), written);
    }
});
