//! Why a figure is not exact. The text and the JSON give the same reasons.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caveat {
    NoHistory,
    EarlierPeak,
    MissingEvents,
    UnmarkedSteps,
    MayBeLayers,
    ReplayDiffers,
    InferredPools,
    UnknownRoom,
    EstimatedRoom,
    LateStart,
    EarlierSegments,
    EndsAtFailure,
}

/// How far a figure can be trusted. A lower bound of an estimate is only an estimate, so the
/// greatest of several holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Accuracy {
    /// The real figure is the same.
    Exact,
    /// The real figure may be higher.
    LowerBound,
    /// The real figure may be higher or lower.
    Estimate,
}

impl Accuracy {
    /// As every JSON report spells it.
    pub fn name(self) -> &'static str {
        match self {
            Accuracy::Exact => "exact",
            Accuracy::LowerBound => "lower bound",
            Accuracy::Estimate => "estimate",
        }
    }

    pub(crate) fn of(caveats: &[Caveat]) -> Accuracy {
        let each = caveats.iter().map(|caveat| match caveat {
            Caveat::NoHistory | Caveat::EarlierPeak | Caveat::EndsAtFailure => Accuracy::LowerBound,
            _ => Accuracy::Estimate,
        });
        each.max().unwrap_or(Accuracy::Exact)
    }
}

impl Caveat {
    pub fn reason(self) -> &'static str {
        match self {
            Caveat::NoHistory => {
                "The snapshot has no history, so it shows no peak, growth or failure."
            }
            Caveat::EarlierPeak => "An earlier peak may have been higher.",
            Caveat::MissingEvents => {
                "Some events are missing from the history, so these figures are rough."
            }
            Caveat::UnmarkedSteps => {
                "Only a pattern of requests shows the steps, so their number is an estimate."
            }
            Caveat::MayBeLayers => {
                "The loop calls no model, so it may be one over layers or parameters, and not steps."
            }
            Caveat::EstimatedRoom => {
                "The room is an estimate. Give an exact size, such as `--memory 23GiB`."
            }
            Caveat::ReplayDiffers => {
                "The replay under the recorded settings differs from the recording."
            }
            Caveat::InferredPools => {
                "The events name no private pools, so those that were released are inferred."
            }
            Caveat::UnknownRoom => {
                "The card filled up, and has at least that room. Give its real size with `--memory`."
            }
            Caveat::LateStart => {
                "Other settings' figures are estimates, as the earliest requests are missing."
            }
            Caveat::EarlierSegments => {
                "Segments from before the history decide what fits, and a setting may have changed them."
            }
            Caveat::EndsAtFailure => {
                "The history ends at the failure. It cannot tell whether later requests would fit."
            }
        }
    }
}

pub fn applying<const N: usize>(all: [(bool, Caveat); N]) -> impl Iterator<Item = Caveat> {
    all.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat))
}
