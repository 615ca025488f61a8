use anyhow::Result;
use std::path::PathBuf;
use std::time::Instant;
use unit::config::Analysis;
use vision::{Model, Operators, Photo};

/// Time the analysis of one frame on this machine
#[derive(clap::Args)]
pub struct Args {
    /// [default: a simulated frame of 5184×3456]
    photo: Option<PathBuf>,
    #[command(flatten)]
    detector: super::DetectorArgs,
    #[arg(long, default_value_t = 3, value_parser = super::within::<usize, 1, 100>)]
    rounds: usize,
}

/// The median of the seconds that `work` takes, and what it gave last.
fn timed<T, E>(rounds: usize, work: impl Fn() -> Result<T, E>) -> Result<(f32, T), E> {
    let mut seconds = Vec::new();
    loop {
        let started = Instant::now();
        let result = work()?;
        seconds.push(started.elapsed().as_secs_f32());
        if seconds.len() >= rounds {
            return Ok((growth::stats::median(seconds).unwrap_or_default(), result));
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let analysis = args.detector.apply(Analysis::default())?;
    let rounds = args.rounds;
    let jpeg = match &args.photo {
        Some(file) => {
            // This names the file if it is no photo.
            Photo::open(file)?;
            vision::read_photo_file(file)?
        }
        None => scene::season::Orchard::new(1, 5184, 150).photo(70).0.to_jpeg()?,
    };
    let (decoding, photo) = timed(rounds, || Photo::decode(&jpeg))?;
    println!(
        "{}×{}, {} threads, medians of {rounds}",
        photo.pixels.width(),
        photo.pixels.height(),
        rayon::current_num_threads()
    );
    println!("tract's matrix kernel on this processor: {}", Operators::tract_kernel());
    println!("{:<16} {:>7} {:>8} {:>8} {:>7} {:>6}", "operators", "load s", "decode s", "detect s", "all s", "fruit");
    let mut choices = vec![Operators::fastest(), Operators::Tract];
    choices.dedup();
    for operators in choices {
        let (loading, model) = timed(rounds, || Model::load_with(&analysis.model, operators))?;
        let least = analysis.min_score.unwrap_or(model.min_score());
        let (detecting, fruit) = timed(rounds, || vision::detect(&model, &photo, analysis.fruit_px, least))?;
        let name = format!("{operators:?}{}", if operators == Operators::fastest() { " (in use)" } else { "" });
        println!(
            "{name:<16} {loading:7.3} {decoding:8.3} {detecting:8.3} {:7.3} {:6}",
            loading + decoding + detecting,
            fruit.iter().filter(|fruit| !fruit.ball).count()
        );
    }
    Ok(())
}
