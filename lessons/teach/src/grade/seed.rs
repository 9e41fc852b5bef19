//! The seed that chooses a submission's shapes.
//!
//! Whoever knows their seed can pass a prediction with a table, and a report gives the seed away. So
//! it is made from the course's secret and from the answers themselves: to add a table is to get
//! another seed.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use vramlings_runner::store::digest;

use super::private::Private;
use super::work::Work;
use super::work::class::Student;

const FILE: &str = "seed.json";
const VERSION: u32 = 1;

pub enum Seeds {
    Secret(Secret),
    /// `--seed`, with a class.
    OfTheClass(u64),
    /// `--seed`, with one submission.
    Exactly(u64),
}

#[derive(Serialize, Deserialize)]
pub struct Secret {
    version: u32,
    secret: String,
}

impl Secret {
    /// It is drawn when it is first needed.
    pub fn of(private: &Private) -> Result<Secret> {
        if let Some(secret) = private.read(FILE, VERSION)? {
            return Ok(secret);
        }
        // The keys of a `RandomState` come from the system's secure source.
        let random = [0, 1].map(|part: u8| RandomState::new().hash_one(part).to_le_bytes());
        let secret = Secret { version: VERSION, secret: digest(random) };
        private.write(FILE, &secret)?;
        eprintln!("Drew this course's secret seed, in {}", private.path(FILE).display());
        Ok(secret)
    }
}

impl Seeds {
    pub fn of(&self, student: &Student, work: &[Work]) -> u64 {
        let answers = work.iter().filter_map(|work| Some(&work.answer()?.digest));
        let digest = match self {
            Seeds::Secret(it) => {
                digest([&student.seed_source, &it.secret].into_iter().chain(answers))
            }
            Seeds::OfTheClass(seed) => digest([&student.seed_source, &seed.to_string()]),
            Seeds::Exactly(seed) => return *seed,
        };
        // It has 32 bits, so that a spreadsheet keeps every digit.
        u64::from_str_radix(&digest[..8], 16).expect("a digest is hexadecimal")
    }
}

#[cfg(test)]
mod tests {
    use vramlings_runner::store::parse_versioned;

    use super::*;

    fn seed_of_ana(seeds: Seeds) -> u64 {
        seeds.of(&Student { seed_source: "ana".into(), ..Student::default() }, &[])
    }

    #[test]
    fn a_folder_has_the_seed_that_release_0_1_0_gave_it() {
        assert_eq!([0, 7].map(Seeds::OfTheClass).map(seed_of_ana), [466_428_044, 3_404_173_017]);
    }

    #[test]
    fn version_1_opens_whole() {
        let secret = parse_versioned(r#"{"version": 1, "secret": "7"}"#, VERSION).unwrap();
        assert_eq!(seed_of_ana(Seeds::Secret(secret)), 3_404_173_017);
    }
}
