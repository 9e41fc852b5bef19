//! A plan as JSON. Its version is released, so keys are only ever added.

use serde_json::{Map, Value, json};

use crate::caveats::{Caveat, overall};
use crate::job::Phase;
use crate::plan::{Fit, Outcome, Plan, Variant};

const VERSION: u32 = 1;

pub fn json(plan: &Plan) -> Value {
    let kinds = plan.kinds.iter().map(|&(kind, bytes)| (kind.to_string(), bytes.into()));
    let remedies =
        plan.remedies.iter().map(|remedy| outcome(json!({"flags": remedy.flags}), &remedy.outcome));
    let variant = |it: &Variant| outcome(json!({"largest_batch": it.largest_batch}), &it.outcome);
    let figures = json!({
        "version": VERSION,
        "peak": plan.usage.peak,
        "reserved": plan.usage.reserved,
        "phase": match plan.usage.phase {
            Phase::Forward => "forward",
            Phase::Backward => "backward",
            Phase::Update => "update",
        },
        "kinds": kinds.collect::<Map<_, _>>(),
        "memory": plan.room.bytes,
        "room": plan.room.json(),
        "fits": plan.fit == Fit::Fits,
        "largest_batch": plan.largest_batch,
        "lora_targets": plan.job.lora.map(|lora| lora.targets),
        "all_linear": plan.all_linear.as_ref().map(variant),
        "kept_workspaces": variant(&plan.kept_workspaces),
        "remedies": remedies.collect::<Vec<_>>(),
    });
    with_caveats(figures, &plan.caveats)
}

fn outcome(mut object: Value, outcome: &Outcome) -> Value {
    object["peak"] = outcome.peak.into();
    object["fits"] = outcome.fits.into();
    with_caveats(object, &outcome.caveats)
}

fn with_caveats(mut object: Value, caveats: &[Caveat]) -> Value {
    let each = |it: &Caveat| json!({"accuracy": it.accuracy.name(), "reason": it.reason});
    object["accuracy"] = overall(caveats).name().into();
    object["caveats"] = caveats.iter().map(each).collect();
    object
}
