// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::order;
use evtrace_format::packet::*;
use proptest::prelude::*;

prop_compose! {
    fn header()(
        n: [u64; 13], lost: [u64; 8], small: [u32; 3], size in Header::SIZE..=MAX_SIZE,
    ) -> Header {
        Header {
            stream: Stream { boot: n[0], channel: n[1], cpu: small[0] },
            sequence: n[2],
            size: size as u32,
            events: small[1],
            first_event: n[3],
            begin: n[4].min(n[5]),
            end: n[4].max(n[5]),
            lost: Losses(lost),
            loss_time: n[6],
            wall_offset: n[7] as i64,
            opened: ClockPair { counter: n[8], monotonic: n[9] },
            closed: ClockPair { counter: n[10], monotonic: n[11] },
            checksum: small[2],
        }
    }
}

proptest! {
    #[test]
    fn a_header_round_trips(header in header(), order in order()) {
        prop_assert_eq!(Header::decode(&header.encode(order), order), Ok(header));
    }

    #[test]
    fn no_flipped_bit_is_ignored(header in header(), order in order(), bit in 0..8 * Header::SIZE) {
        let mut bytes = header.encode(order);
        bytes[bit / 8] ^= 1 << (bit % 8);
        match (bit / 32, Header::decode(&bytes, order)) {
            (0, result) => prop_assert_eq!(result, Err(Error::Magic)),
            (1, result) => prop_assert!(matches!(result, Err(Error::Version(_)))),
            (_, result) => prop_assert_ne!(result, Ok(header)),
        }
    }

    #[test]
    fn only_untracked_losses_raise_the_version(mut header in header(), order in order()) {
        header.lost[Cause::Untracked] = 3;
        prop_assert_eq!(order.read(&header.encode(order)[4..8]), 2);

        header.lost[Cause::Untracked] = 0;
        let mut bytes = header.encode(order);
        prop_assert_eq!(order.read(&bytes[4..8]), 1);
        // In version 1, `events_discarded` must equal the sum of the counters.
        order.write(header.lost.total().wrapping_add(3), &mut bytes[192..200]);
        prop_assert_eq!(Header::decode(&bytes, order), Err(Error::Inconsistent));
    }

    #[test]
    fn impossible_sizes_and_times_are_refused(header in header(), order in order()) {
        for bad in [
            Header { size: Header::SIZE as u32 - 1, ..header },
            Header { size: MAX_SIZE as u32 + 1, ..header },
            Header { begin: 1, end: 0, ..header },
        ] {
            prop_assert_eq!(Header::decode(&bad.encode(order), order), Err(Error::Inconsistent));
        }
    }

    #[test]
    fn a_lead_continues_its_packet_and_reports_nothing(header in header(), order in order()) {
        let lead = header.lead();
        prop_assert_eq!(Header::decode(&lead.encode(order), order), Ok(lead));
        prop_assert_eq!((lead.begin, lead.next_event()), (header.end, header.next_event()));
        prop_assert_eq!(lead.lost_since(None), Losses::default());
        prop_assert_eq!(lead.lost_since(Some(&header)), Losses::default());
    }

    #[test]
    fn losses_are_counted_across_a_wrap(earlier: [u64; 8], more: [u64; 8]) {
        let mut later = Losses(earlier);
        later += Losses(more);
        prop_assert_eq!(later.since(&Losses(earlier)), Losses(more));
    }
}
