use tailrace_spec::{Operation, Outbox, runtime::Lsn};

use super::*;
use crate::{catalog::Stray, fixtures};

const OID: u32 = 20_000;

struct World {
    config: WorkerConfig,
    checkpoint: Checkpoint,
    survey: Survey,
    details: Details,
}

impl World {
    /// Table `t` is captured through `entry`, and has been read.
    fn new(entry: &str) -> Self {
        let survey =
            Survey { publication: Some(fixtures::publication()), members: [(OID, fixtures::member("t"))].into() };
        let details = Details { at: Lsn(0x900), ..Details::default() };
        let mut world =
            Self { config: fixtures::config(&[entry]), checkpoint: fixtures::checkpoint(), survey, details };
        (world.shape().labels, world.shape().links) = (vec![(1, 1)], vec![(OID, 1)]);
        assert_eq!(world.review().added, [OID]);
        world.accept();
        world
    }

    fn review(&self) -> Review {
        Review::new(&self.config, &self.checkpoint, &self.survey, &self.details)
    }

    fn accept(&mut self) {
        let mut review = self.review();
        review.tables.values_mut().for_each(|record| record.backfill = None);
        self.checkpoint.head.publication = review.publication;
        self.checkpoint.set_tables(review.tables);
    }

    fn member(&mut self) -> &mut Member {
        self.survey.members.get_mut(&OID).unwrap()
    }

    fn shape(&mut self) -> &mut Shape {
        &mut self.member().shape
    }

    fn outcome(&self) -> &'static str {
        let review = self.review();
        match review.tables.get(&OID).and_then(|record| record.backfill.as_ref()) {
            _ if review.gap(&self.checkpoint, &self.config).is_some() => "gap",
            Some(backfill) if backfill.sweep => "read and sweep",
            Some(backfill) if backfill.filter.is_some() => "read part",
            Some(_) => "read",
            None => "nothing",
        }
    }
}

type Case = (&'static str, &'static str, fn(&mut World), &'static str);

#[test]
fn each_change_has_its_consequence() {
    let cases: &[Case] = &[
        ("no change", "t", |_| {}, "nothing"),
        ("VACUUM FULL", "t", |w| w.shape().files[0].1 += 1, "nothing"),
        ("a column renamed", "t", |w| w.shape().definitions += 1, "nothing"),
        ("a column dropped", "t", |w| (w.shape().columns, w.shape().types) = (1, 9), "nothing"),
        ("a default added", "t", |w| (w.shape().last_column, w.shape().last_defaulted) = (3, 3), "read"),
        ("TYPE USING", "t", |w| (w.shape().files[0].1, w.shape().definitions) = (9, 9), "read and sweep"),
        ("a new key", "t", |w| w.shape().identity = vec![2], "read and sweep"),
        ("a key column renamed", "t", |w| w.shape().identity_names += 1, "read and sweep"),
        ("an enum value added", "t", |w| w.shape().labels.push((9, 9)), "nothing"),
        ("an enum value renamed", "t", |w| w.shape().labels[0].1 += 1, "read and sweep"),
        ("detached and attached", "t", |w| w.shape().links[0].1 += 1, "read and sweep"),
        ("a new topic", "t", |w| w.config.tables[0].topic = Some("x".into()), "read and sweep"),
        ("a partition truncated", "t", |w| (w.shape().partitioned, w.shape().files[0].1) = (true, 9), "read and sweep"),
        ("a partition created", "t", |w| w.shape().files.push((OID + 1, 9)), "nothing"),
        (
            "a partition attached",
            "t",
            |w| (w.shape().files.push((OID + 1, 9)), w.details.filled.insert(OID + 1)).0,
            "read part",
        ),
        ("left and back", "t", |w| w.member().membership.entry += 1, "gap"),
        ("publish edited", "t", |w| w.survey.publication.as_mut().unwrap().version += 1, "gap"),
        ("declared and dropped", "t", |w| w.survey.members.clear(), "gap"),
        (
            "declared and renamed",
            "t",
            |w| (w.member().name.name, w.member().top.name) = ("u".into(), "u".into()),
            "gap",
        ),
        ("matched and dropped", "public.*", |w| w.survey.members.clear(), "nothing"),
        ("matched and renamed", "public.*", |w| w.member().name.name = "u".into(), "read and sweep"),
        ("out of the spec", "t", |w| (w.survey.members.clear(), w.config.tables.clear()).0, "nothing"),
    ];
    for (name, entry, change, expected) in cases {
        let mut world = World::new(entry);
        change(&mut world);
        assert_eq!(world.outcome(), *expected, "{name}");
    }
}

#[test]
fn a_matched_table_that_still_exists_may_not_leave() {
    let mut world = World::new("public.*");
    let name = world.survey.members.remove(&OID).unwrap().name;
    world.details.strays.insert(OID, Stray { name, root: None });
    assert_eq!(world.outcome(), "gap");
}

#[test]
fn the_spec_explains_one_edit_of_the_publication_even_a_late_one() {
    let mut world = World::new("t");
    world.config.tables[0].r#where = Some("id > 5".into());
    world.config.operations = vec![Operation::Insert];
    assert_eq!(world.outcome(), "nothing");
    world.accept();
    world.member().membership.entry += 1;
    world.survey.publication.as_mut().unwrap().version += 1;
    assert_eq!(world.outcome(), "read and sweep");
    world.accept();
    world.member().membership.entry += 1;
    assert_eq!(world.outcome(), "gap");
}

#[test]
fn a_dropped_table_is_remembered_until_the_stream_is_past_it() {
    let mut world = World::new("public.*");
    world.survey.members.clear();
    world.accept();
    assert!(world.review().tables.contains_key(&OID));
    world.checkpoint.head.confirmed = Lsn(0x900);
    assert!(world.review().tables.is_empty());
}

#[test]
fn a_resnapshot_spares_an_outbox() {
    for (outbox, read) in [(None, true), (Some(Outbox::default()), false)] {
        let mut world = World::new("t");
        world.config.tables[0].outbox = outbox;
        let mut review = world.review();
        review.answer(&world.config, &Scope::Slot, GapAnswer::Resnapshot);
        assert_eq!(review.tables[&OID].backfill.is_some(), read);
    }
}

/// Checkpoints hold these digests, and another value makes every pipeline read its tables again.
#[test]
fn the_digests_of_a_plain_table_never_change() {
    let record = &World::new("t").review().tables[&OID];
    assert_eq!((record.published, record.output), (3143348659, 3756864265));
}
