//! The physical limit: readers that count what PostgreSQL sends, and do nothing with it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use socket2::SockRef;

/// A reader that lets the socket fill spares the server a system call's worth of work on every message.
const PACE: Duration = Duration::from_millis(25);
/// Small enough to fill within that time. Tailrace asks for the same.
const RECEIVE_BUFFER: usize = 200_000;

/// Where pgoutput's message type is in a CopyData body: after `w`, two positions and a time.
const MESSAGE_TYPE: usize = 25;

/// Reads `events` row changes from a slot whose publication has the same name.
pub fn drain_slot(port: u16, database: &str, slot: &str, events: i64) {
    let query = format!("START_REPLICATION SLOT {slot} LOGICAL 0/0 (proto_version '1', publication_names '{slot}')");
    let is_change = |body: &[u8]| body[0] == b'w' && b"IUD".contains(&body[MESSAGE_TYPE]);
    let socket = connect(port, database, "database", &query);
    SockRef::from(&socket).set_recv_buffer_size(RECEIVE_BUFFER).expect("a buffer size");
    count(socket, PACE, events, is_change);
}

/// Reads `rows` rows with `COPY TO STDOUT`.
pub fn copy_table(port: u16, database: &str, table: &str, rows: i64) {
    count(connect(port, database, "false", &format!("COPY {table} TO STDOUT")), Duration::ZERO, rows, |_| true);
}

fn framed(body: &str) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body.as_bytes()].concat()
}

/// The server trusts loopback, so the query can follow the start-up message at once.
fn connect(port: u16, database: &str, replication: &str, query: &str) -> TcpStream {
    let settings = "options\0-c wal_sender_timeout=0\0user\0postgres";
    let start = framed(&format!("\0\x03\0\0{settings}\0database\0{database}\0replication\0{replication}\0\0"));
    let mut socket = TcpStream::connect(("127.0.0.1", port)).expect("a connection to PostgreSQL");
    socket.set_read_timeout(Some(Duration::from_secs(120))).expect("a timeout");
    socket.write_all(&[start, b"Q".to_vec(), framed(&format!("{query}\0"))].concat()).expect("a sent query");
    socket
}

fn count(mut socket: TcpStream, pause: Duration, mut left: i64, counts: impl Fn(&[u8]) -> bool) {
    let mut buffer = vec![0; 8 << 20];
    let (mut filled, mut length) = (0, 0);
    while left > 0 {
        if length < RECEIVE_BUFFER / 8 {
            std::thread::sleep(pause);
        }
        length = socket.read(&mut buffer[filled..]).expect("more from PostgreSQL");
        assert!(length > 0, "PostgreSQL hung up with {left} to go");
        filled += length;
        let mut rest = &buffer[..filled];
        while let Some(&[kind, a, b, c, d]) = rest.first_chunk()
            && let Some((message, after)) = rest.split_at_checked(u32::from_be_bytes([a, b, c, d]) as usize + 1)
        {
            assert!(kind != b'E', "{}", String::from_utf8_lossy(message));
            left -= i64::from(kind == b'd' && counts(&message[5..]));
            rest = after;
        }
        let used = filled - rest.len();
        buffer.copy_within(used..filled, 0);
        filled -= used;
    }
}
