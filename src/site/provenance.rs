//! A run's provenance: its settings, pins and log, and its files to download.

use minijinja::context;
use minijinja::value::Serde;

use super::{Site, urls};
use crate::analysis::Run;
use crate::artifact::{RowFiles, seal};
use crate::error::Result;

pub(super) fn write(site: &Site, run: &Run) -> Result<()> {
    let published = RowFiles::new(&run.dir.path, "published".to_owned());
    let names = ["run.json", "seals.jsonl"]
        .map(str::to_owned)
        .into_iter()
        .chain(published.parts().map(|part| published.name(part)));
    let mut files = Vec::new();
    for name in names.chain(seal::row_files(&run.dir)?) {
        let (url, sealed) = (urls::data(run.name(), &name), run.audit.sealed.get(&name));
        let bytes = site.output.copy(&url, &run.dir.path.join(&name))?;
        files.push(
            context! { name, url, size => indicatif::DecimalBytes(bytes).to_string(), sealed => sealed.map(Serde) },
        );
    }
    let values = context! {
        run => run.name(),
        run_url => urls::run(run.name()),
        manifest => Serde(&run.manifest),
        digest => run.audit.digest.as_ref(),
        unsealed => !run.audit.unsealed.is_empty(),
        seals => Serde(&run.audit.seals),
        files,
    };
    site.page(&urls::provenance(run.name()), "provenance.html", values)
}
