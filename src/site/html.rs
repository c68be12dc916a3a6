//! Puts text into HTML so that it stays text, and so that nothing in it is hidden from the reader.

use std::fmt::Write;

/// Characters that show as nothing, or that reorder what is around them.
fn is_hidden(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t' | '\r'))
        || matches!(
            c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'
                ..='\u{180f}'
        )
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0e}')
        || matches!(c, '\u{feff}' | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e0fff}')
}

fn escape_into(html: &mut String, text: &str, (open, close): (&str, &str)) {
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate() {
        let entity = match byte {
            b'&' => "&amp;",
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'"' => "&quot;",
            b'\'' => "&#39;",
            b' '..=b'~' | 0x80..=0xbf => continue,
            _ => "",
        };
        let Some(c) = text[at..].chars().next().filter(|c| !entity.is_empty() || is_hidden(*c)) else { continue };
        html.push_str(&text[copied..at]);
        html.push_str(entity);
        if entity.is_empty() {
            let _ = write!(html, "{open}U+{:04X}{close}", u32::from(c));
        }
        copied = at + c.len_utf8();
    }
    html.push_str(&text[copied..]);
}

/// For anywhere, attributes included.
pub fn escaped(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    escape_into(&mut html, text, ("⟦", "⟧"));
    html
}

/// For the body of a message: hidden characters are highlighted, and so is each of the `marked` passages.
pub fn body(text: &str, marked: &[String]) -> String {
    let (mut html, mut rest) = (String::with_capacity(text.len()), text);
    let hidden = ("<span class=\"hidden-char\">", "</span>");
    let next = |text: &str| {
        marked.iter().filter(|m| !m.is_empty()).filter_map(|m| Some((text.find(m.as_str())?, m.len()))).min()
    };
    while let Some((at, length)) = next(rest) {
        escape_into(&mut html, &rest[..at], hidden);
        html.push_str("<mark>");
        escape_into(&mut html, &rest[at..at + length], hidden);
        html.push_str("</mark>");
        rest = &rest[at + length..];
    }
    escape_into(&mut html, rest, hidden);
    html
}

/// For text that something else will escape.
pub fn visible(text: &str) -> String {
    text.chars().map(|c| if is_hidden(c) { format!("⟦U+{:04X}⟧", u32::from(c)) } else { c.to_string() }).collect()
}
