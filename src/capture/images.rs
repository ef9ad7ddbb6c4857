//! An experiment's images. It has no samplers apart from them, so each image takes on the settings of its own.

use super::buffers::Resource;
use super::names::Names;
use super::recording::{Image, Piece, Sampler};
use super::store::Store;
use crate::data::scalar::{Format, Sampled};
use crate::shader::{Binding, View};
use crate::starter::syntax::{list, quoted};
use crate::support::error::{Error, Result};

/// By the values of `VkSamplerAddressMode`.
const ADDRESS_MODES: [&str; 4] = ["repeat", "mirror", "clamp", "border"];
const BORDER: &str = "border";

/// What an experiment can say of a sampler.
#[derive(Clone, Copy, PartialEq)]
struct Sampling {
    is_linear: bool,
    address: &'static str,
}

impl Sampling {
    fn of(sampler: &Sampler, image: &Image, view: View) -> Result<Self> {
        let refuse = |what: &str| Err(format!("its sampler {what}, which an experiment cannot ask for").into());
        let is_linear = sampler.magnifies_linearly;
        let modes = &sampler.address_modes[..view.dimensions];
        if sampler.is_special {
            return refuse("compares, converts, reduces or takes coordinates in texels");
        }
        if sampler.minifies_linearly != is_linear || (image.levels > 1 && sampler.mixes_levels != is_linear) {
            return refuse("is linear in some respects only");
        }
        if image.levels > 1 && (sampler.shifts_levels || sampler.last_level + 1 < image.levels) {
            return refuse("shifts or limits the levels");
        }
        match ADDRESS_MODES.get(modes[0] as usize) {
            Some(&BORDER) if !sampler.has_transparent_border => refuse("has an opaque border"),
            Some(address) if modes.iter().all(|mode| *mode == modes[0]) => Ok(Self { is_linear, address }),
            _ => refuse("has several address modes, or mirrors once"),
        }
    }
}

#[derive(Clone)]
struct Entry {
    name: String,
    image: Image,
    format: Format,
    view: View,
    is_sampled: bool,
    sampling: Option<Sampling>,
}

/// All the images of one experiment.
pub struct Images<'a> {
    pieces: &'a [Piece],
    entries: Vec<Entry>,
}

pub fn format_of(vulkan: i32) -> Result<Format> {
    let found = Format::all().find(|format| format.vulkan == vulkan);
    found.ok_or_else(|| Error::runtime(format!("it has VkFormat {vulkan}, which an experiment cannot have")))
}

impl<'a> Images<'a> {
    pub fn new(pieces: &'a [Piece]) -> Self {
        Self { pieces, entries: Vec::new() }
    }

    /// Gives the name to bind.
    pub fn add(
        &mut self,
        image: &Image,
        sampler: Option<&Sampler>,
        binding: &Binding,
        names: &mut Names,
    ) -> Result<String> {
        let view = binding.image.as_ref().ok_or("the shader takes no image there")?.view;
        let sampling = sampler.map(|sampler| Sampling::of(sampler, image, view)).transpose()?;
        let is_sampled = binding.descriptor != crate::shader::Descriptor::StorageImage;
        let entry =
            Entry { name: String::new(), image: *image, format: format_of(image.format)?, view, is_sampled, sampling };
        self.merge(entry, || names.take(&binding.names, &format!("image_{}", binding.binding)))
    }

    /// Gives the name of an image with the settings of a separate sampler. All other images must have been added.
    pub fn add_sampler(&mut self, sampler: &Sampler, binding: &Binding, names: &mut Names) -> Result<String> {
        let filtered = self.entries.iter().filter(|entry| entry.is_sampled);
        let model = filtered
            .max_by_key(|entry| (entry.format.sampled == Sampled::Float, entry.image.levels, entry.view.dimensions));
        let model = model.ok_or("it has a sampler and no image to sample")?;
        let entry = Entry { sampling: Some(Sampling::of(sampler, &model.image, model.view)?), ..model.clone() };
        self.merge(entry, || names.take(&binding.names, &format!("sampler_{}", binding.binding)))
    }

    /// An image that is seen in two ways becomes two, which does no harm unless it is written.
    fn merge(&mut self, mut entry: Entry, name: impl FnOnce() -> String) -> Result<String> {
        let mut is_known = false;
        for known in self.entries.iter_mut().filter(|known| known.image.piece == entry.image.piece) {
            let agrees = known.sampling.is_none() || entry.sampling.is_none() || known.sampling == entry.sampling;
            if agrees && known.format == entry.format && known.view == entry.view {
                known.sampling = known.sampling.or(entry.sampling);
                known.is_sampled |= entry.is_sampled;
                return Ok(known.name.clone());
            }
            is_known = true;
        }
        if is_known && self.pieces[entry.image.piece].after.is_some() {
            return Err("it writes an image that it sees in two ways".into());
        }
        entry.name = name();
        self.entries.push(entry.clone());
        Ok(entry.name)
    }

    pub fn resources(&self, store: &Store) -> Result<Vec<Resource>> {
        let mut resources = Vec::new();
        for Entry { name, image, format, view, sampling, .. } in &self.entries {
            let mut extent = image.extent[..view.dimensions].to_vec();
            if view.layered || view.cube {
                extent.push(image.layers);
            }
            let mut keys = vec![format!("format = {}", quoted(&format.name)), format!("extent = {}", list(extent))];
            if image.levels > 1 {
                keys.push(format!("mips = {}", image.levels));
            }
            if let Some(Sampling { is_linear, address }) = sampling {
                keys.push(format!("filter = {}", quoted(if *is_linear { "linear" } else { "nearest" })));
                keys.push(format!("address = {}", quoted(address)));
            }
            resources.push(Resource::new(name.clone(), keys, &self.pieces[image.piece], format.scalar, store)?);
        }
        Ok(resources)
    }
}
