//! Choosing a backend, what the backends share, and random numbers.

use std::process::Command;

use vramlings_engine::prelude::*;
use vramlings_engine::{Card, RealCard};

use crate::support::{Training, open, sim, this_file, vector};

/// What `Device::from_env` gives in a process of its own, where the variable can safely be set.
fn chosen_with(value: &str) -> String {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "devices::the_variable_chooses_the_backend", "--nocapture"])
        .envs([("VRAMLINGS_DEVICE", value), (IS_CHILD, "1")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

const IS_CHILD: &str = "VRAMLINGS_TEST_CHILD";

#[test]
fn the_variable_chooses_the_backend() {
    if std::env::var_os(IS_CHILD).is_some() {
        match Device::from_env() {
            Ok(device) => eprint!("{device} {}", device.fallback_reason().unwrap_or("as asked")),
            Err(error) => eprint!("{:?} {error}", error.kind()),
        }
        return;
    }
    assert_eq!(chosen_with("sim"), "sim:0 as asked");
    assert_eq!(chosen_with(" Dry\r"), "dry:0 as asked");

    let refusal = chosen_with("gpu");
    assert!(
        refusal.starts_with(&format!("Invalid Device::from_env at {}:", this_file())),
        "{refusal}"
    );
    assert!(refusal.ends_with("VRAMLINGS_DEVICE is \"gpu\", but must be auto, cuda, sim or dry"));

    let (cuda, auto) = (chosen_with("cuda"), chosen_with("auto"));
    assert_eq!(chosen_with(""), auto);
    match cuda.split_once("cannot use cuda:0: ") {
        Some((_, reason)) => assert_eq!(auto, format!("sim:0 {reason}")),
        None => assert_eq!([cuda, auto], ["cuda:0 as asked"; 2]),
    }
}

#[test]
fn dry_allocates_exactly_as_sim_does() -> Result<()> {
    let trace = |backend| -> Result<_> {
        let device = open(backend);
        let (watch, mut training) = (device.watch(), Training::new(&device)?);
        training.step()?;
        training.step()?;
        Ok((watch.events(), watch.kernels(), watch.flops(), device.memory_stats()))
    };
    let on_sim = trace(Backend::Sim)?;
    assert!((100..4096).contains(&on_sim.0.len()), "the events must all be in the trace");
    assert_eq!(trace(Backend::Dry)?, on_sim);
    Ok(())
}

#[test]
fn checking_indices_is_not_counted_as_a_read() -> Result<()> {
    for backend in [Backend::Sim, Backend::Dry] {
        let device = open(backend);
        let (embedding, watch) = (nn::Embedding::new(5, 5, &device)?, device.watch());
        let ids = Tensor::randint(5, &[3], &device)?;
        embedding.forward(ids.clone())?.cross_entropy(&ids)?.backward()?;
        assert_eq!((watch.reads(), watch.bytes_read()), (0, 0), "on {backend}");
    }
    Ok(())
}

#[test]
fn a_card_is_chosen_by_name() -> Result<()> {
    let device = Device::builder().backend(Backend::Dry).card("A100".parse()?).open()?;
    assert_eq!((device.card(), sim().card()), (Some(Card::A100), None));
    assert_eq!("h100".parse::<Card>()?, Card::H100);
    let refusal = <Card as std::str::FromStr>::from_str("p100").unwrap_err();
    assert!(refusal.message().starts_with("\"p100\" is not a known card; use one of t4, l4, "));
    assert_eq!(refusal.location().file(), file!());
    Ok(())
}

#[test]
fn every_real_card_has_a_key_of_its_own_and_a_little_less_room_than_its_box_says() -> Result<()> {
    for real in RealCard::all() {
        assert_eq!(real.key.parse::<RealCard>()?, real);
        let on_the_box = real.sold_as_gb * GIB;
        assert!((on_the_box / 10 * 9..on_the_box).contains(&real.room()), "{real:?}");
    }
    Ok(())
}

#[test]
fn nothing_that_comes_from_dry_can_be_read() -> Result<()> {
    let (x, device) = (vector(&[1.0], &open(Backend::Dry)), sim());
    let mut overwritten = vector(&[1.0], &device);
    overwritten.copy_(&x)?;
    let mixed = vector(&[1.0], &device).add(x.clone().to(&device)?)?;
    for tensor in [x.clone(), x.cpu()?.exp()?, mixed, overwritten] {
        let error = tensor.item().unwrap_err();
        assert_eq!((error.kind(), error.op()), (ErrorKind::NoValues, "item"));
        assert!(error.message().contains("use sim or cuda"), "{error}");
    }
    Ok(())
}

#[test]
fn devices_count_apart_and_the_host_counts_nothing() -> Result<()> {
    let (first, second, host) = (sim(), sim(), Device::cpu());
    let x = Tensor::ones(&[256], &first)?;
    let copies = [x.clone().cpu()?, x.clone().to(&first)?];
    assert_eq!([&first, &second, &host].map(Device::memory_allocated), [1024, 0, 0]);
    assert!(copies[1].shares_storage(&x) && first != second && *x.device() == first);
    Ok(())
}

#[test]
fn a_saved_place_in_the_random_stream_repeats_it() -> Result<()> {
    let (device, other) = (sim(), sim());
    let draw = |device| Tensor::randn(&[5], device)?.dropout(0.5)?.to_vec();
    let (first, place, second) = (draw(&device)?, device.rng_state(), draw(&device)?);
    assert_ne!(first, second);
    device.set_rng_state(place);
    assert_eq!((draw(&other)?, draw(&device)?), (first.clone(), second));
    device.manual_seed(1);
    assert_ne!(draw(&device)?, first);
    device.manual_seed(0);
    assert_eq!(draw(&device)?, first);
    Ok(())
}

/// The known answer of Philox4x32-10 for a key and a counter of zeros.
#[test]
fn the_random_stream_is_philox() -> Result<()> {
    let words = Tensor::randint(1 << 32, &[4], &sim())?.to_indices()?;
    assert_eq!(words, [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    Ok(())
}

#[test]
fn random_numbers_have_the_right_mean_and_spread() -> Result<()> {
    let (device, shape) = (sim(), [100_000]);
    for (x, mean, variance) in [
        (Tensor::randn(&shape, &device)?, 0.0, 1.0),
        (Tensor::rand(&shape, &device)?, 0.5, 1.0 / 12.0),
        (Tensor::randint(3, &shape, &device)?.to_dtype(DType::F32)?, 1.0, 2.0 / 3.0),
    ] {
        let centred = x.sub(mean)?;
        assert!(centred.clone().mean()?.item()?.abs() < 0.01);
        assert!((centred.pow(2.0)?.mean()?.item()? / variance - 1.0).abs() < 0.02);
    }
    Ok(())
}

#[test]
fn a_watch_and_a_history_tell_their_own_device_from_others() -> Result<()> {
    let open = || Device::builder().backend(Backend::Dry).open();
    let (own, other) = (open()?, open()?);
    let (watch, history) = (own.watch(), own.record_history());
    let (result, peak) = own.explain_at(0, || Tensor::zeros(&[8], &other)?.exp());
    drop(result?);
    assert!(peak.is_none() && history.events().is_empty() && watch.events().is_empty());
    assert_eq!((watch.kernels(), watch.operations_elsewhere()), (0, 8));
    Ok(())
}
