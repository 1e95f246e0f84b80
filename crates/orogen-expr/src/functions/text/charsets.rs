//! Text in character encodings other than UTF-8, under their IANA names.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use orogen_value::Value;

use super::encodings::{base64, base64_argument};
use crate::functions::{Args, Failure, Function, Param, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("textdecodebase64", &[Param::string("source"), Param::string("encoding")], Shape::String, decode)
        .describe("Decodes Base64 that holds text in a named character encoding."),
    Function::new("textencodebase64", &[Param::string("string"), Param::string("encoding")], Shape::String, encode)
        .describe("Converts a string to a named character encoding, and encodes the bytes as Base64."),
];

/// The characters of bytes 128 to 255 in the two common DOS code pages, which web encodings leave out.
const IBM437: &str = "\
    ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
const IBM850: &str = "\
    ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
    └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

enum Charset {
    /// ASCII, and these characters for the bytes above it.
    Table(Vec<char>),
    /// Big-endian after a byte order mark; read in the order that its mark gives.
    MarkedUtf16,
    Web(&'static Encoding),
}

impl Charset {
    /// The web reads several ISO names as Windows code pages, and has labels of its own that IANA lacks.
    fn named(args: &Args) -> Result<Charset, Failure> {
        const WEB_ONLY: [&str; 7] = ["ascii", "cp125", "iso8859", "sjis", "unicode", "utf8", "x-"];
        const TURKISH: [(char, char); 6] = [('Ð', 'Ğ'), ('Ý', 'İ'), ('Þ', 'Ş'), ('ð', 'ğ'), ('ý', 'ı'), ('þ', 'ş')];
        let latin1 = '\u{80}'..='\u{ff}';
        let turkish =
            |character| TURKISH.iter().find(|(latin, _)| *latin == character).map_or(character, |pair| pair.1);
        let name = args.str(1).trim().to_ascii_lowercase();
        Ok(match name.as_str() {
            "us-ascii" | "us" | "csascii" | "ansi_x3.4-1968" => Charset::Table(Vec::new()),
            "iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "iso-ir-100" | "latin1" | "l1" | "ibm819" | "cp819"
            | "csisolatin1" => Charset::Table(latin1.collect()),
            "iso-8859-9" | "iso_8859-9" | "iso_8859-9:1989" | "iso-ir-148" | "latin5" | "l5" | "csisolatin5" => {
                Charset::Table(latin1.map(turkish).collect())
            }
            "ibm437" | "cp437" | "437" => Charset::Table(IBM437.chars().collect()),
            "ibm850" | "cp850" | "850" => Charset::Table(IBM850.chars().collect()),
            "utf-16" => Charset::MarkedUtf16,
            _ => Encoding::for_label_no_replacement(name.as_bytes())
                .filter(|_| !WEB_ONLY.iter().any(|prefix| name.starts_with(prefix)))
                .map(Charset::Web)
                .ok_or_else(|| Failure::argument(1, "this is not the IANA name of a supported encoding"))?,
        })
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        match *self {
            Charset::Table(ref upper) => {
                let position = |c| upper.iter().position(|&known| known == c).map(|at| 0x80 + at as u8);
                text.chars().map(|c| if c.is_ascii() { Some(c as u8) } else { position(c) }).collect()
            }
            Charset::MarkedUtf16 => Some([0xfeff].into_iter().chain(units).flat_map(u16::to_be_bytes).collect()),
            Charset::Web(encoding) if encoding == UTF_16BE => Some(units.flat_map(u16::to_be_bytes).collect()),
            Charset::Web(encoding) if encoding == UTF_16LE => Some(units.flat_map(u16::to_le_bytes).collect()),
            Charset::Web(encoding) => {
                let (bytes, _, unmappable) = encoding.encode(text);
                (!unmappable).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        let text = match self {
            Charset::Table(upper) => {
                let character = |&byte: &u8| {
                    byte.checked_sub(0x80).map_or(Some(byte.into()), |at| upper.get(usize::from(at)).copied())
                };
                return bytes.iter().map(character).collect();
            }
            Charset::MarkedUtf16 => UTF_16BE.decode(bytes).0,
            Charset::Web(encoding) => encoding.decode_without_bom_handling(bytes).0,
        };
        // The web gives control characters to the bytes that a Windows code page leaves undefined.
        let is_windows = matches!(self, Charset::Web(encoding) if encoding.name().starts_with("windows"));
        let undefined = |c| c == char::REPLACEMENT_CHARACTER || is_windows && ('\u{80}'..='\u{9f}').contains(&c);
        (!text.contains(undefined)).then(|| text.into_owned())
    }
}

fn encode(args: &Args) -> Result<Value, Failure> {
    let bytes = Charset::named(args)?.encode(args.str(0));
    Ok(base64(&bytes.ok_or_else(|| Failure::argument(0, "the string has characters that the encoding lacks"))?))
}

fn decode(args: &Args) -> Result<Value, Failure> {
    let text = Charset::named(args)?.decode(&base64_argument(args, 0)?);
    text.map(Value::string).ok_or_else(|| Failure::argument(0, "the bytes are not valid in that encoding"))
}
