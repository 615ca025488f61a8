use crate::error::Problem;
use std::path::Path;

const MAX_BYTES: u64 = 1 << 30;

/// Without a byte order mark.
pub(crate) fn text_of(file: &Path) -> Result<String, Problem> {
    if file.metadata()?.len() > MAX_BYTES {
        return Err(Problem::TooLarge);
    }
    let text = std::fs::read_to_string(file)?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}
