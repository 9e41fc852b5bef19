use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use super::{dry_card, tensor_of};
use crate::exercises::largest_fit as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let small = lab.size_in_steps("small", 10..=20, 2);
    let medium = lab.size_in_steps("medium", 22..=40, 2);
    let large = lab.size_or_hidden("large", 100..=200, 202..=400, 2);
    let layouts = [
        ([large, medium, small, small], medium, small),
        ([small, medium, medium, small], large, medium),
        ([medium, small, small, medium], small, large),
    ];
    for ([a, b, c, d], rest_of_segment, rest_of_card) in layouts {
        let segment = a + b + c + d + rest_of_segment;
        let card = segment + rest_of_card;
        let device = dry_card(lab, card, "")?;
        drop(tensor_of(segment, &device)?);
        let (first, second) = (tensor_of(a, &device)?, tensor_of(b, &device)?);
        let (_third, fourth) = (tensor_of(c, &device)?, tensor_of(d, &device)?);
        lab.step("four tensors");
        drop((first, second, fourth));
        lab.step("only the third");

        let measured =
            Vec::from_iter(1..=card).partition_point(|&mib| tensor_of(mib, &device).is_ok());
        let predicted = predicted!(exercise::largest_fit(card, segment, a, b, c, d));
        let call = format!("largest_fit({card}, {segment}, {a}, {b}, {c}, {d})");
        lab.expect_prediction(&call, predicted.saturating_mul(MIB), measured * MIB)?;
    }
    Ok(())
}
