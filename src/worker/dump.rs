//! The files of `--dump`.

use crate::data::scalar::Scalar;
use crate::data::{npy_header, png};
use crate::experiment::Point;
use crate::support::error::Result;
use crate::support::files;
use crate::support::text::{file_safe, joined};
use crate::vulkan::LoadedJob;
use std::path::Path;

/// Names a point's files: by its axes for people, and by its id to tell all points apart.
pub fn file_stem(point: &Point, id: &str) -> String {
    let axes = joined(point.cells().into_iter().map(|(name, cell)| format!("-{name}_{cell}")), "");
    format!("{}-{id}", file_safe(&format!("{}{axes}", point.space.experiment.name)))
}

/// Writes each buffer and image that a pass may have changed.
pub fn dump(folder: &Path, point: &Point, id: &str, loaded: &mut LoadedJob) -> Result<()> {
    let job = loaded.job;
    for (position, resource) in job.resources.iter().enumerate().filter(|(_, resource)| resource.written) {
        let name = format!("{}-device{}-{}", file_stem(point, id), point.space.device.index, file_safe(&resource.name));
        let shape = resource.image().map_or(vec![resource.contents.count], |image| {
            let sizes = image.extent.iter().rev().skip(usize::from(image.extent[2] == 1));
            sizes.chain([&image.format.channels]).map(|size| u64::from(*size)).collect()
        });
        // NumPy has no bfloat16; it is the upper half of an f32.
        let widens = resource.contents.scalar == Scalar::Bf16;
        let mut failure = Ok(());
        files::replace(&folder.join(format!("{name}.npy")), |out| {
            out.write_all(&npy_header(if widens { Scalar::F32 } else { resource.contents.scalar }, &shape))?;
            let mut written = Ok(());
            failure = loaded.read(position, |_, piece| {
                let widened = widens
                    .then(|| piece.chunks_exact(2).flat_map(|half| [0, 0, half[0], half[1]]).collect::<Vec<u8>>());
                if written.is_ok() {
                    written = out.write_all(widened.as_deref().unwrap_or(piece));
                }
                Ok(())
            });
            written
        })?;
        failure?;
        if let Some(image) = resource.image() {
            files::write(
                &folder.join(format!("{name}.png")),
                png(&loaded.bytes(position)?, &image.format, image.extent)?,
            )?;
        }
    }
    Ok(())
}
