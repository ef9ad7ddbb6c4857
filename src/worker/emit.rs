//! The files of `--emit`.

use super::dump::file_stem;
use super::prepare::Prepared;
use crate::shader::{Compiler, Language, Request, Stage};
use crate::support::error::Result;
use crate::support::files;
use std::collections::HashSet;
use std::path::Path;

pub fn emit(folder: &Path, prepared: &Prepared, rejected: Option<&Request>, compiler: &Compiler) -> Result<()> {
    let stem = file_stem(&prepared.point, prepared.id.as_str());
    let write_source = |request: &Request, name: &str| match (request.source.language, request.options.stage) {
        (Language::SpirV, _) => Ok(()),
        (language, stage) => {
            let extension = if language == Language::Hlsl {
                "hlsl"
            } else if stage == Stage::Fragment {
                "frag"
            } else {
                "comp"
            };
            compiler
                .expanded(request)
                .map_or(Ok(()), |text| files::write(&folder.join(format!("{name}.{extension}")), text))
        }
    };
    rejected.map_or(Ok(()), |request| write_source(request, &stem))?;
    let Ok(work) = &prepared.work else { return Ok(()) };
    let numbered = |number: usize| if number == 0 { stem.clone() } else { format!("{stem}-{}", number + 1) };
    let mut seen = HashSet::new();
    for (number, launch) in work.job.launches().filter(|launch| seen.insert(launch.program.module.digest)).enumerate() {
        write_source(&launch.request, &numbered(number))?;
        files::write(&folder.join(format!("{}.spv", numbered(number))), launch.program.module.bytes())?;
    }
    let mut instrumented = work.counting.iter().flatten().flat_map(|counting| counting.modules()).enumerate();
    instrumented.try_for_each(|(number, module)| {
        files::write(&folder.join(format!("{}-counting.spv", numbered(number))), module.bytes())
    })
}
