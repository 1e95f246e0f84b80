use super::sample::{origin, plan};
use super::*;

fn saved() -> Vec<u8> {
    encode(&plan(), &origin()).unwrap()
}

fn gzip(content: &[u8], compression: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), compression);
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// If this fails, plans that users have saved no longer read as they were written. Add a format; do not edit the sums.
#[test]
fn the_encoding_of_format_3_does_not_change() {
    let summed = |bytes: &[u8]| (bytes.len(), crc32fast::hash(bytes));
    let content = unpack(&saved()).unwrap();
    // With names, the sum also changes when two fields with equal values trade places.
    let named = rmp_serde::to_vec_named(&format3::File::new(&plan(), &origin()).unwrap()).unwrap();
    assert!(content.starts_with(b"orogen plan 3\n"));
    assert_eq!([summed(&content), summed(&named)], [(13_123, 1_153_847_525), (29_656, 2_514_829_784)]);
}

/// The file is the same sample, as format 2 wrote it.
#[test]
fn format_2_reads_as_it_was_written() {
    let (read, read_origin) = decode(include_bytes!("sample-2.plan")).unwrap();
    assert_eq!(encode(&read, &read_origin).unwrap(), saved());
}

#[test]
fn nothing_is_lost_between_writing_and_reading() {
    let (read, read_origin) = decode(&saved()).unwrap();
    assert!(read_origin == origin());
    assert_eq!(format!("{:?}", read.changes), format!("{:?}", plan().changes));
    assert_eq!((&read.addresses, &read.pending), (&plan().addresses, &plan().pending));
    assert_eq!(encode(&read, &read_origin).unwrap(), saved());
}

#[test]
fn a_cut_or_a_flipped_byte_never_gives_another_plan() {
    let bytes = encode(&Plan::default(), &origin()).unwrap();
    for at in 0..bytes.len() {
        assert!(decode(&bytes[..at]).is_err(), "cut at {at}");
        let mut flipped = bytes.clone();
        flipped[at] ^= 0x20;
        if let Ok((plan, origin)) = decode(&flipped) {
            // Parts of the headers of the file and of its block mean nothing.
            assert!(at <= 10 && encode(&plan, &origin).unwrap() == bytes, "flip at {at}");
        }
    }
    assert!(matches!(decode(&[&bytes[..], b"more"].concat()), Err(PlanFileError::Damaged)));
}

#[test]
fn a_file_is_not_unpacked_beyond_its_own_size() {
    let mut bomb = gzip(&[&b"orogen plan 3\n"[..], &[0; 1 << 20]].concat(), Compression::fast());
    // A reader that went on to the end would find this checksum wrong.
    let checksum = bomb.len() - 8;
    bomb[checksum] ^= 1;
    assert!(matches!(decode(&bomb), Err(PlanFileError::Compressed)));
}

#[test]
fn other_formats_are_named() {
    let newer = gzip(&[&b"orogen plan 4\n"[..], &[0; 1000]].concat(), Compression::best());
    assert!(is_plan(&newer) && matches!(decode(&newer), Err(PlanFileError::Version(version)) if version == "4"));
    let state = gzip(br#"{"version": 4}"#, Compression::best());
    assert!(!is_plan(&state) && matches!(decode(&state), Err(PlanFileError::NotAPlan)));
    assert!(matches!(decode(b"PK\x03\x04...."), Err(PlanFileError::FromPeer)));
}
