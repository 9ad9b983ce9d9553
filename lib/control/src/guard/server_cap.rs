//! `wal.setServerCap`: `max_slot_wal_keep_size` as a backstop for when no guard runs.

use std::time::{Duration, Instant};

use tailrace_postgres::Client;

use super::{database::execute, survey::Survey};

const RETRY: Duration = Duration::from_secs(60);
const MIB: u64 = 1 << 20;

#[derive(Default)]
pub struct ServerCap {
    tried: Option<(Instant, u64)>,
    pub error: Option<String>,
}

impl ServerCap {
    /// `caps` are those of every guarded slot on the server.
    pub async fn maintain(&mut self, client: &Client, survey: &Survey, caps: &[Option<u64>]) {
        let mib = match wanted_mib(survey, caps) {
            Ok(Some(mib)) => mib,
            settled => return *self = Self { tried: None, error: settled.err().map(str::to_owned) },
        };
        let tried = self.tried.filter(|&(_, tried)| tried == mib);
        if tried.is_some_and(|(at, _)| at.elapsed() < RETRY) {
            return;
        }
        self.tried = Some((Instant::now(), mib));
        let set = async {
            execute(client, &format!("ALTER SYSTEM SET max_slot_wal_keep_size = '{mib}MB'")).await?;
            execute(client, "SELECT pg_reload_conf()").await
        };
        self.error = match set.await {
            Err(error) => Some(error.to_string()),
            Ok(()) if tried.is_some() => Some("something else overrides ALTER SYSTEM".into()),
            Ok(()) => {
                tracing::info!(mib, "set max_slot_wal_keep_size");
                None
            }
        };
    }
}

/// A quarter above the highest cap, so that the guard strikes first. A limit is never lowered: it is somebody's choice.
fn wanted_mib(survey: &Survey, caps: &[Option<u64>]) -> Result<Option<u64>, &'static str> {
    let caps: Vec<u64> = caps.iter().copied().collect::<Option<_>>().ok_or("a slot on this server has no cap")?;
    let Some(highest) = caps.into_iter().max() else { return Ok(None) };
    let mib = (highest.div_ceil(MIB) * 5).div_ceil(4).min(i32::MAX as u64);
    match survey.server_cap {
        Some(current) => Ok((current < mib * MIB).then_some(mib)),
        None if survey.most_retained > mib * MIB => Err("another slot already retains more, and would be lost"),
        None => Ok(Some(mib)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backstop_is_above_every_cap_and_harms_no_slot() {
        let wanted = |server_cap: Option<u64>, most_retained: u64, caps: &[Option<u64>]| {
            let server_cap = server_cap.map(|mib| mib * MIB);
            wanted_mib(&Survey { server_cap, most_retained: most_retained * MIB, ..Survey::default() }, caps)
        };
        let caps = [Some(40 * MIB), Some(100 * MIB)];
        assert_eq!(wanted(None, 0, &caps), Ok(Some(125)));
        assert_eq!(wanted(Some(110), 0, &caps), Ok(Some(125)));
        assert_eq!(wanted(Some(125), 0, &caps), Ok(None));
        assert_eq!(wanted(Some(9000), 0, &caps), Ok(None));
        assert!(wanted(None, 126, &caps).is_err());
        assert!(wanted(None, 0, &[Some(MIB), None]).is_err());
    }
}
