pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("cannot write the CSV file: {0}")]
    Csv(#[from] csv::Error),
    #[error("cannot write the XLSX file: {0}")]
    Xlsx(#[from] rust_xlsxwriter::XlsxError),
    #[error("cannot write the JSON file: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot lay out the PDF: {0}")]
    Layout(#[from] usvg::Error),
    #[error("cannot draw the PDF: {0:?}")]
    Pdf(krilla::error::KrillaError),
}
