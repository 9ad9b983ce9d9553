//! The hot path allocates nothing once its buffers have grown.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use super::*;
use crate::PgType;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: both calls go to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's guarantees are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `alloc` above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_row_is_encoded_without_allocating() {
    let columns =
        [("id", INT4), ("t", TEXT), ("n", NUMERIC), ("at", 1184), ("f", 701), ("b", 17), ("a", 0), ("m", TEXT)];
    let relation = relation(&columns);
    let mut catalog = catalog(&relation);
    let element = Box::new(catalog.columns[1].pg_type.clone());
    catalog.columns[6].pg_type = PgType::Array { element, delimiter: b',', dimensions: 1 };
    let new = row(["1", "a\"b", "1.50", "2024-02-29 10:00:00+00", "1e+20", r"\x00ff", r#"{a,"b c"}"#, "x"]);
    let old = row(["2", "~", "~", "~", "~", "~", "~", "~"]);
    let entry = json!({"mask": {"m": {"hash": {"secretKeyRef": {"name": "pii", "key": "salt"}}}}});
    for format in [
        json!({}),
        json!({"encoding": "JsonWithSchema", "transactionMetadata": true}),
        json!({"encoding": "Avro", "envelope": "Flat", "flat": {"addFields": ["op", "sequence"], "addHeaders": ["lsn"]}}),
    ] {
        let mut pipeline = Pipeline::with_catalog(format.clone(), entry.clone(), &relation, &catalog).unwrap();
        for op in [Op::Insert(&new), Op::Update { old: Some(&old), new: &new }] {
            pipeline.send(op);
            let before = ALLOCATIONS.get();
            pipeline.encoder.change(&mut pipeline.plan, &change(op), &mut pipeline.out).unwrap();
            assert_eq!(ALLOCATIONS.get(), before, "{format}");
        }
    }
}
