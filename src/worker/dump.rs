//! The files of `--dump`.

use crate::data::scalar::Scalar;
use crate::data::{Levels, npy_header, png};
use crate::experiment::Point;
use crate::plan::Resource;
use crate::protocol::Options;
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use crate::support::text::{file_safe, joined};
use crate::vulkan::LoadedJob;
use std::io::{self, Write};
use std::path::Path;

/// Names a point's files: by its axes for people, and by its id to tell all points apart.
pub fn file_stem(point: &Point, id: &str) -> String {
    let axes = joined(point.cells().into_iter().map(|(name, cell)| format!("-{name}_{cell}")), "");
    format!("{}-{id}", file_safe(&format!("{}{axes}", point.space.experiment.name)))
}

/// Where one point's outputs go.
#[derive(Clone, Copy)]
pub struct Dump<'a> {
    pub folder: &'a Path,
    pub id: &'a str,
    pub only_pictures: bool,
}

impl<'a> Dump<'a> {
    pub fn asked_by(options: &'a Options, id: &'a str) -> Option<Self> {
        Some(Self { folder: options.dump.as_deref()?, id, only_pictures: options.dumps_only_pictures })
    }

    /// Writes each buffer and image that a pass may have changed.
    pub fn write(self, point: &Point, loaded: &mut LoadedJob) -> Result<()> {
        let stem = format!("{}-device{}", file_stem(point, self.id), point.space.device.index);
        for (position, resource) in loaded.job.resources.iter().enumerate() {
            // The runner's own buffers, which no pass of the experiment touches, are left out.
            if !(resource.written && (resource.in_working_set || resource.written_in_set_up)) {
                continue;
            }
            let name = format!("{stem}-{}", file_safe(&resource.name));
            let path = self.folder.join(format!("{name}.npy"));
            if !self.only_pictures {
                write_npy(&path, resource, |consume| loaded.read(position, |_, piece| consume(piece)))?;
            }
            if let Some(image) = resource.image() {
                self.write_pictures(&name, &image.levels(), &loaded.bytes(position)?)?;
            }
        }
        Ok(())
    }

    fn write_pictures(self, name: &str, levels: &Levels, contents: &[u8]) -> Result<()> {
        for level in 0..if self.only_pictures { 1 } else { levels.count } {
            let bytes = levels.bytes_of(level);
            let picture =
                png(&contents[bytes.start as usize..bytes.end as usize], &levels.format, levels.extent_of(level))?;
            let suffix = if level == 0 { String::new() } else { format!("-mip{level}") };
            files::write(&self.folder.join(format!("{name}{suffix}.png")), picture).map_err(blame_host)?;
        }
        Ok(())
    }
}

/// A file that cannot be written says nothing about the point.
fn blame_host(error: Error) -> Error {
    error.with_kind(Kind::Host)
}

/// Takes a resource's bytes, piece by piece.
type Consumer<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Writes the whole file, or none. `read` hands over the resource's bytes.
fn write_npy(path: &Path, resource: &Resource, read: impl FnOnce(Consumer) -> Result<()>) -> Result<()> {
    let mut streamed = Ok(());
    let replaced = files::replace(path, |out| {
        streamed = stream_npy(out, path, resource, read);
        // Any error keeps the file from being put in place.
        if streamed.is_ok() { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
    });
    streamed?;
    replaced.map_err(blame_host)
}

fn stream_npy(
    out: &mut dyn Write,
    path: &Path,
    resource: &Resource,
    read: impl FnOnce(Consumer) -> Result<()>,
) -> Result<()> {
    let mut write = |bytes: &[u8]| out.write_all(bytes).map_err(|cause| blame_host(Error::io("write", path, cause)));
    // NumPy has no bfloat16.
    if resource.contents.scalar == Scalar::Bf16 {
        write(&npy_header(Scalar::F32, &shape_of(resource)))?;
        read(&mut |piece| write(&bf16_as_f32(piece)))
    } else {
        write(&npy_header(resource.contents.scalar, &shape_of(resource)))?;
        read(&mut write)
    }
}

/// A bfloat16 is the upper half of an f32.
fn bf16_as_f32(bytes: &[u8]) -> Vec<u8> {
    bytes.chunks_exact(2).flat_map(|half| [0, 0, half[0], half[1]]).collect()
}

fn shape_of(resource: &Resource) -> Vec<u64> {
    let Some(image) = resource.image().filter(|image| !image.has_mips()) else { return vec![resource.contents.count] };
    let [width, height, depth] = image.extent.map(u64::from);
    let channels = image.format.channels.into();
    if depth == 1 { vec![height, width, channels] } else { vec![depth, height, width, channels] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Contents;

    fn buffer(scalar: Scalar) -> Resource {
        Resource::buffer("b", Contents::of_bytes(scalar, vec![0; 4]))
    }

    #[test]
    fn a_failed_read_leaves_no_file_and_keeps_its_kind() {
        let folder = tempfile::tempdir().unwrap();
        let written = write_npy(&folder.path().join("b.npy"), &buffer(Scalar::U8), |consume| {
            consume(&[1, 2])?;
            Err(Error::new(Kind::DeviceLost, "lost"))
        });
        assert_eq!(written.unwrap_err().kind(), Kind::DeviceLost);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_disk_that_fills_is_the_hosts_fault() {
        let mut disk = vec![0; npy_header(Scalar::U8, &[4]).len() + 3];
        let mut out = disk.as_mut_slice();
        let streamed = stream_npy(&mut out, "b.npy".as_ref(), &buffer(Scalar::U8), |consume| consume(&[1, 2, 3, 4]));
        let error = streamed.unwrap_err();
        assert_eq!(error.kind(), Kind::Host);
        assert!(error.to_string().starts_with("cannot write b.npy"), "{error}");
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_the_hosts_fault() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let written = write_npy(&file.path().join("b.npy"), &buffer(Scalar::U8), |consume| consume(&[1, 2, 3, 4]));
        assert_eq!(written.unwrap_err().kind(), Kind::Host);
    }

    #[test]
    fn bfloat16_is_widened() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("b.npy");
        write_npy(&path, &buffer(Scalar::Bf16), |consume| consume(&[0x80, 0x3f, 0, 0xc0])).unwrap();
        let expected = [&npy_header(Scalar::F32, &[2])[..], &1f32.to_le_bytes(), &(-2f32).to_le_bytes()].concat();
        assert_eq!(std::fs::read(path).unwrap(), expected);
    }
}
