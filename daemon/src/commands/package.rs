//! Writes the files that packages and the image carry, from the program's own definitions.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The package's usr/share
    share: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let folder = |name: &str| std::fs::create_dir_all(args.share.join(name)).map(|()| args.share.join(name));
    clap_mangen::generate_to(super::Command::command(), folder("man/man1")?)?;
    let shells = [
        (Shell::Bash, "bash-completion/completions"),
        (Shell::Zsh, "zsh/vendor-completions"),
        (Shell::Fish, "fish/vendor_completions.d"),
    ];
    for (shell, place) in shells {
        clap_complete::generate_to(shell, &mut super::Command::command(), "orchardcam", folder(place)?)?;
    }
    Ok(std::fs::write(folder("orchardcam")?.join(unit::setup::FILE_NAME), unit::setup::commented(Default::default()))?)
}
