use tokio_postgres::error::SqlState;

use crate::Error;

/// PostgreSQL builds a message in one allocation, which cannot pass 1 GiB.
const LONGEST: usize = (1 << 30) + 64;

/// One message of the server's.
pub struct Frame<'a> {
    pub tag: u8,
    pub body: &'a [u8],
}

/// The whole messages at the start of a buffer.
#[derive(Clone)]
pub struct Frames<'a> {
    buffer: &'a [u8],
    offset: usize,
}

impl<'a> Frames<'a> {
    pub fn new(buffer: &'a [u8]) -> Self {
        Self { buffer, offset: 0 }
    }

    /// The bytes that the frames so far took.
    pub fn offset(&self) -> usize {
        self.offset
    }

    #[inline]
    pub fn next_frame(&mut self) -> Result<Option<Frame<'a>>, Error> {
        let Some((&[tag, a, b, c, d], rest)) = self.buffer[self.offset..].split_first_chunk() else { return Ok(None) };
        let length = u32::from_be_bytes([a, b, c, d]) as usize;
        if !(4..=LONGEST).contains(&length) {
            return Err(Error::protocol("the peer does not speak PostgreSQL's protocol"));
        }
        Ok(rest.get(..length - 4).map(|body| {
            self.offset += 1 + length;
            Frame { tag, body }
        }))
    }
}

impl Frame<'_> {
    /// Reads an ErrorResponse or a NoticeResponse.
    pub(crate) fn error(&self) -> Error {
        let field = |name: u8| {
            let found = self.body.split(|&byte| byte == 0).find_map(|field| field.strip_prefix(&[name]));
            String::from_utf8_lossy(found.unwrap_or_default())
        };
        Error::from_server(SqlState::from_code(&field(b'C')), field(b'M'))
    }

    /// Reads a DataRow.
    pub(crate) fn columns(&self) -> Result<Vec<Option<String>>, Error> {
        let short = || Error::protocol("a result row is cut short");
        let mut rest = self.body.get(2..).ok_or_else(short)?;
        let mut columns = Vec::new();
        while let Some((length, tail)) = rest.split_first_chunk() {
            rest = tail;
            columns.push(match usize::try_from(i32::from_be_bytes(*length)) {
                Ok(length) => Some(String::from_utf8_lossy(rest.split_off(..length).ok_or_else(short)?).into_owned()),
                Err(_) => None,
            });
        }
        Ok(columns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_frame_waits_and_an_absurd_length_is_refused() {
        let mut frames = Frames::new(b"Z\0\0\0\x05Id\0\0\0\x09ab");
        assert_eq!(frames.next_frame().unwrap().unwrap().body, b"I");
        assert!(frames.next_frame().unwrap().is_none());
        assert_eq!(frames.offset(), 6);
        assert!(Frames::new(b"HTTP/1.1 400").next_frame().is_err());
        assert!(Frames::new(b"d\0\0\0\x03").next_frame().is_err());
    }

    #[test]
    fn an_error_keeps_its_code_and_drops_its_detail() {
        let error = Frame { tag: b'E', body: b"SERROR\0C55006\0Mslot is active\0DKey (id)=(7)\0\0" }.error();
        assert!(error.is(&SqlState::OBJECT_IN_USE));
        assert_eq!(error.to_string(), "slot is active");
    }
}
