//! A score. Only an override can give it a fraction.

use serde::{Deserialize, Serialize, Serializer};

/// In hundredths, as Canvas and Moodle show a grade.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
#[serde(try_from = "f64")]
pub struct Points(u64);

impl Points {
    pub fn whole(points: u64) -> Points {
        Points(100 * points)
    }

    pub fn number(self) -> f64 {
        self.0 as f64 / 100.0
    }
}

impl TryFrom<f64> for Points {
    type Error = String;

    fn try_from(points: f64) -> Result<Points, String> {
        let hundredths = (points >= 0.0).then(|| Points((100.0 * points).round() as u64));
        hundredths.ok_or_else(|| format!("the points must be 0 or more, but are {points}"))
    }
}

impl std::iter::Sum for Points {
    fn sum<I: Iterator<Item = Points>>(all: I) -> Points {
        Points(all.map(|points| points.0).sum())
    }
}

impl std::fmt::Display for Points {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.number().fmt(f)
    }
}

/// Whole points stay an integer, for the programs that read a report.
impl Serialize for Points {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 % 100 {
            0 => serializer.serialize_u64(self.0 / 100),
            _ => serializer.serialize_f64(self.number()),
        }
    }
}
