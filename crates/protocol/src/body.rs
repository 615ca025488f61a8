//! A body is a mark and one zstd frame of a protobuf message. Each step of unpacking one is bounded.

use crate::Error;
use prost::Message;
use zstd::stream::raw::{DParameter, Decoder, InBuffer, Operation, OutBuffer};

const MARK: &[u8] = b"OC2\n";
const COMPRESSION_LEVEL: i32 = 6;
pub const MAX_BODY_BYTES: usize = 2 << 20;
/// A byte of it can become eight in memory: a number of four, in a list that has just doubled.
pub const MAX_UNPACKED_BYTES: usize = 3 << 20;
/// The most changes, answers, orders, claims or wanted pictures in one body.
pub const MAX_LIST: usize = 200;
/// 4 MiB, as a power of two.
const MAX_WINDOW_LOG: u32 = 22;
/// Each block may bring its own tables, which take time to build however little it holds. Ours hold 8 KiB or more.
const MAX_BLOCKS: usize = 1000;

/// A message that can be a whole request or answer.
pub trait Body: Message + Default {
    fn check_size(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// Reads a body's lists of messages as lists of nothing, which counts them in no memory.
#[derive(Message)]
struct Census {
    #[prost(message, repeated, tag = "1")]
    first: Vec<()>,
    #[prost(message, repeated, tag = "2")]
    second: Vec<()>,
}

pub fn pack(message: &impl Message) -> Vec<u8> {
    compress(&message.encode_to_vec())
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    let frame = zstd::bulk::compress(bytes, COMPRESSION_LEVEL).expect("compressing to memory cannot fail");
    [MARK, &frame].concat()
}

pub fn unpack<T: Body>(body: &[u8]) -> Result<T, Error> {
    let frame = body.strip_prefix(MARK).ok_or(Error::Foreign)?;
    if body.len() > MAX_BODY_BYTES {
        return Err(Error::TooLarge("2 MiB"));
    }
    let bytes = decompress(frame)?;
    let census = Census::decode(bytes.as_slice()).map_err(Error::malformed)?;
    if census.first.len().max(census.second.len()) > MAX_LIST {
        return Err(Error::TooLarge("200 items in a list"));
    }
    let message = T::decode(bytes.as_slice()).map_err(Error::malformed)?;
    message.check_size()?;
    Ok(message)
}

/// Gives zstd no more than it asks for, which is a block at a time, so that blocks can be counted.
fn decompress(mut frame: &[u8]) -> Result<Vec<u8>, Error> {
    let mut decoder = Decoder::new().map_err(Error::malformed)?;
    decoder.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG)).map_err(Error::malformed)?;
    let mut bytes = Vec::with_capacity(MAX_UNPACKED_BYTES + 1);
    let mut output = OutBuffer::around(&mut bytes);
    let mut asked = 1;
    for _ in 0..MAX_BLOCKS {
        let piece = frame.get(..asked).ok_or_else(|| Error::malformed("it breaks off"))?;
        let mut input = InBuffer::around(piece);
        asked = decoder.run(&mut input, &mut output).map_err(Error::malformed)?;
        frame = &frame[input.pos()..];
        if output.pos() > MAX_UNPACKED_BYTES {
            return Err(Error::TooLarge("3 MiB unpacked"));
        }
        if asked == 0 {
            return Ok(bytes);
        }
    }
    Err(Error::TooLarge("1,000 blocks"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::{Change, Record, State};
    use crate::{Batch, Revision};
    use proptest::prelude::*;
    use std::io::Write;

    fn holding(json: String) -> Batch {
        let record = Record::State(State { key: "health".into(), json });
        Batch { changes: vec![Change::new(Revision(1), record)], ..Batch::default() }
    }

    #[test]
    fn a_body_of_any_allowed_size_comes_back() {
        for count in [0, 10, 40_000, 400_000] {
            let batch = holding((0..count).map(|number: u64| (number * number % 999_983).to_string()).collect());
            assert!(unpack(&pack(&batch)) == Ok(batch), "{count} numbers");
        }
    }

    #[test]
    fn each_limit_is_named() {
        let refusal = |body: &[u8]| unpack::<Batch>(body).unwrap_err().to_string();
        assert!(refusal(&pack(&holding(" ".repeat(MAX_UNPACKED_BYTES)))).contains("3 MiB"));
        let long = Batch { changes: vec![Change::default(); MAX_LIST + 1], ..Batch::default() };
        assert!(refusal(&pack(&long)).contains("200 items"));

        let mut in_crumbs = zstd::Encoder::new(MARK.to_vec(), 1).unwrap();
        for _ in 0..MAX_BLOCKS {
            in_crumbs.write_all(b"x").unwrap();
            in_crumbs.flush().unwrap();
        }
        assert!(refusal(&in_crumbs.finish().unwrap()).contains("blocks"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_body_that_is_cut_short_is_refused(cut: prop::sample::Index) {
            let body = pack(&holding("a unit's health".into()));
            prop_assert!(unpack::<Batch>(&body[..cut.index(body.len())]).is_err());
        }

        #[test]
        fn a_changed_message_is_refused_or_can_be_sent_on(at: prop::sample::Index, byte: u8) {
            let mut bytes = holding("a unit's health".into()).encode_to_vec();
            *at.get_mut(&mut bytes) = byte;
            if let Ok(batch) = unpack::<Batch>(&compress(&bytes)) {
                prop_assert_eq!(pack(&unpack::<Batch>(&pack(&batch)).unwrap()), pack(&batch));
            }
        }
    }
}
