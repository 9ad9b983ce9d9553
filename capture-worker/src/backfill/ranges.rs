//! The arithmetic of chunks. A table's tuple addresses are numbered in one row, so that a chunk can be a part of a
//! page when its rows are huge.

pub type Span = (u64, u64);

/// More than any page has tuples.
pub const SLOTS_PER_PAGE: u64 = 2048;

pub fn length(spans: &[Span]) -> u64 {
    spans.iter().map(|(start, end)| end - start).sum()
}

/// Takes up to `width` from the front.
pub fn take(spans: &mut Vec<Span>, width: u64) -> Option<Span> {
    let taken = spans.first().map(|&(start, end)| (start, end.min(start + width)))?;
    remove(spans, taken);
    Some(taken)
}

pub fn remove(spans: &mut Vec<Span>, (from, to): Span) {
    let rests = spans.iter().flat_map(|&(start, end)| [(start, end.min(from)), (start.max(to), end)]);
    *spans = rests.filter(|(start, end)| start < end).collect();
}

pub fn put_back(spans: &mut Vec<Span>, span: Span) {
    spans.insert(spans.partition_point(|other| *other < span), span);
}

pub fn condition((start, end): Span) -> String {
    let address = |slot: u64| format!("'({},{})'::tid", slot / SLOTS_PER_PAGE, slot % SLOTS_PER_PAGE);
    format!("ctid >= {} AND ctid < {}", address(start), address(end))
}

/// The width that should give `wanted`, after `width` gave `got`. It grows gently, since rows are uneven.
pub fn rescale(width: u64, got: u64, wanted: u64) -> u64 {
    (width * wanted / got.max(1)).clamp(1, 4 * width)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_slot_is_read_once_in_any_order(end in 1..300u64, steps in prop::collection::vec((1..40u64, 0..3u8), 0..60)) {
            let (mut left, mut unissued) = (vec![(0, end)], vec![(0, end)]);
            let (mut out, mut reads) = (Vec::new(), vec![0; end as usize]);
            for (width, step) in steps.into_iter().chain([(end, 0), (0, 1)].into_iter().cycle().take(400)) {
                match step {
                    0 => out.extend(take(&mut unissued, width)),
                    _ if out.is_empty() => {}
                    1 => {
                        let span = out.swap_remove(width as usize % out.len());
                        (span.0..span.1).for_each(|slot| reads[slot as usize] += 1);
                        remove(&mut left, span);
                    }
                    _ => put_back(&mut unissued, out.remove(0)),
                }
                prop_assert_eq!(length(&left), length(&unissued) + length(&out));
            }
            prop_assert!(left.is_empty() && reads.iter().all(|count| *count == 1));
        }
    }
}
