//! A single value as bare text, the way Kafka Connect writes headers and `StringConverter` writes keys.

use super::{Json, Wire, push_base64};

pub(crate) struct Text;

impl Wire for Text {
    const IS_JSON: bool = true;

    fn syntax(out: &mut Vec<u8>, json: &[u8]) {
        Json::syntax(out, json);
    }

    fn null(out: &mut Vec<u8>) {
        Json::null(out);
    }

    fn present(_: &mut Vec<u8>) {}

    fn boolean(out: &mut Vec<u8>, value: bool) {
        Json::boolean(out, value);
    }

    fn integer(out: &mut Vec<u8>, value: i64) {
        Json::integer(out, value);
    }

    fn digits(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
        Json::digits(out, text)
    }

    fn float(out: &mut Vec<u8>, text: &[u8], single: bool) -> Option<()> {
        Json::float(out, text, single)
    }

    fn string(out: &mut Vec<u8>, text: &[u8]) {
        out.extend_from_slice(text);
    }

    fn bytes(out: &mut Vec<u8>, bytes: &[u8]) {
        push_base64(out, bytes, false);
    }

    fn member(out: &mut Vec<u8>, first: bool) {
        Json::member(out, first);
    }

    fn close(out: &mut Vec<u8>, bracket: u8) {
        Json::close(out, bracket);
    }
}
