use anyhow::{Context, Result};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use unit::folder::{file_name, write_whole};
use unit::update::release::{self, MODEL, PROGRAMS, Release};

/// Make signed updates of the program and the model
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Write a secret key to a new file, and print the public key for hub.update_key
    Key { secret_file: PathBuf },
    /// Pack and sign an update, to send with `orchardcam hub update`
    Sign {
        #[arg(long, value_name = "SECRET_FILE")]
        key: PathBuf,
        /// A folder with orchardcam and orchardcam-capture, built for the units' processor
        #[arg(long, value_name = "DIR", required_unless_present = "model")]
        programs: Option<PathBuf>,
        #[arg(long, value_name = "DIR")]
        model: Option<PathBuf>,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}

pub(super) fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

pub fn run(args: Args) -> Result<()> {
    match args.task {
        Task::Key { secret_file } => {
            let (secret, public) = release::new_keys()?;
            let file = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&secret_file);
            writeln!(file.with_context(|| format!("cannot create {}", secret_file.display()))?, "{secret}")?;
            println!("{public}");
            Ok(())
        }
        Task::Sign { key, programs, model, out } => {
            let mut files = Vec::new();
            for (folder, name) in programs.iter().flat_map(|folder| PROGRAMS.map(|name| (folder, name))) {
                files.push((name.to_owned(), read(&folder.join(name))?));
            }
            if let Some(folder) = model {
                vision::Model::load(&std::path::absolute(&folder)?.to_string_lossy())?;
                for file in vision::files_under(&folder).filter(|file| file.parent() == Some(&folder)) {
                    files.push((format!("{MODEL}/{}", file_name(&file)), read(&file)?));
                }
            }
            let release = Release { serial: jiff::Timestamp::now().as_millisecond(), files };
            let signed = release.signed(&String::from_utf8_lossy(&read(&key)?));
            Ok(write_whole(&out, &signed.with_context(|| format!("cannot sign with {}", key.display()))?)?)
        }
    }
}
