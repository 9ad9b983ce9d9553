//! The pipeline's events on standard output, from a temporary slot and with no Kafka.

use tailrace_postgres::slots::{self, Lifetime};
use tailrace_spec::{
    Encoding, KeyEncoding,
    runtime::{Reason, WorkerConfig},
};
use tokio_util::sync::CancellationToken;

use crate::{
    catalog::Details,
    checkpoint::{Checkpoint, Head},
    continuity::Review,
    fault::{Fault, Trip},
    sequencer::{Printer, Sequencer, Sink},
    session::{Shared, Source},
    worker::on_own_thread,
};

/// Prints a JSON line for each record, until `limit` of them or `stop`. Avro is shown as JSON with the same values.
pub async fn preview(mut config: WorkerConfig, limit: Option<u64>, stop: CancellationToken) -> Result<(), Fault> {
    let format = &mut config.format;
    (format.decimals, format.times) = (Some(format.decimals()), Some(format.times()));
    (format.intervals, format.schema_registry) = (Some(format.intervals()), None);
    format.key_encoding = format.key_encoding.filter(|encoding| *encoding != KeyEncoding::Avro);
    if format.encoding == Encoding::Avro {
        format.encoding = Encoding::Json;
    }
    let outcome = on_own_thread(async move || {
        let stop = stop.child_token();
        match stop.run_until_cancelled(open(config, limit, stop.clone())).await.transpose()? {
            Some(sequencer) => sequencer.run().await.map(drop),
            None => Ok(()),
        }
    });
    outcome.await.unwrap_or_else(|_| Err(Fault::halt(Reason::WorkerFault, "The preview met a fault of its own.")))
}

async fn open(mut config: WorkerConfig, limit: Option<u64>, stop: CancellationToken) -> Result<Sequencer, Fault> {
    let mut source = Source::connect(&config).await?;
    config.slot = format!("tailrace_preview_{}", source.replication.process_id()).parse().expect("a valid name");
    let mut checkpoint = Checkpoint::new(Head::new(config.owner.clone()));
    checkpoint
        .head
        .start_at(slots::create(&mut source.replication, &config.slot, "pgoutput", Lifetime::Temporary).await?);
    source.start(&config).await?;
    let survey = source.surveyor.survey(&source.sql).await?;
    let review = Review::new(&config, &checkpoint, &survey, &Details::default());
    let shared = Shared::new(config, Default::default(), stop.clone());
    let connected = Sequencer::connect(&shared, &Trip::default(), source);
    let mut sequencer = connected.begin(Sink::Print(Printer::new(limit, stop)), checkpoint, survey)?;
    sequencer.admit(review, true).await?;
    Ok(sequencer)
}
