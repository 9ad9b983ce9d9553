//! Reads a watermark for each heartbeat, and looks at the publication every few seconds.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tailrace_postgres::Client;
use tailrace_spec::runtime::Lsn;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};

use crate::{
    catalog::{self, Survey, Surveyor},
    fault::Fault,
};

const SURVEY_INTERVAL: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(30);

pub enum Pulse {
    Heartbeat(Lsn, Timestamp),
    /// The publication or a table differs from the last look.
    Changed,
}

impl Pulse {
    pub async fn run(
        sql: Arc<Client>,
        surveyor: Surveyor,
        mut known: Survey,
        heartbeat: Duration,
        sender: mpsc::Sender<Pulse>,
    ) -> Result<(), Fault> {
        let (mut beat_at, mut survey_at) = (Instant::now(), Instant::now() + SURVEY_INTERVAL);
        loop {
            sleep_until(beat_at.min(survey_at)).await;
            let start = Instant::now();
            let look = async {
                if beat_at <= start {
                    beat_at = start + heartbeat;
                    let time = Timestamp::now();
                    return Ok(Some(Self::Heartbeat(catalog::flushed(&sql).await?, time)));
                }
                let survey = surveyor.survey(&sql).await?;
                // Looking at thousands of tables takes no more than a fiftieth of the time.
                survey_at = start + (50 * start.elapsed()).clamp(SURVEY_INTERVAL, PATIENCE);
                Ok::<_, Fault>((std::mem::replace(&mut known, survey) != known).then_some(Self::Changed))
            };
            let pulse = timeout(PATIENCE, look).await.map_err(|_| Fault::source("it stopped answering"))??;
            if let Some(pulse) = pulse
                && sender.send(pulse).await.is_err()
            {
                return Ok(());
            }
        }
    }
}
