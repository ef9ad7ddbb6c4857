//! Samplers, which all the launches of a device share, as a device may have only a few thousand.

use super::gpu::{Gpu, Owned};
use crate::data::scalar::Sampled;
use crate::plan::{Address, Image, Job, Resource};
use crate::support::error::Result;
use ash::vk;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

/// All in which two samplers can differ.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Kind {
    is_linear: bool,
    address: Address,
    has_mips: bool,
    gives_integers: bool,
}

impl Kind {
    fn of(image: Option<&Image>) -> Self {
        let Some(image) = image else { return Self::default() };
        Self {
            is_linear: image.linear,
            address: image.address,
            has_mips: image.has_mips(),
            gives_integers: image.format.sampled != Sampled::Float,
        }
    }

    fn create(self, gpu: &Arc<Gpu>) -> Result<Owned<vk::Sampler>> {
        let filter = if self.is_linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let address = match self.address {
            Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            Address::Repeat => vk::SamplerAddressMode::REPEAT,
            Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            Address::Border => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        };
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .address_mode_u(address)
            .address_mode_v(address)
            .address_mode_w(address);
        if self.has_mips {
            info.max_lod = vk::LOD_CLAMP_NONE;
        }
        if self.has_mips && self.is_linear {
            info.mipmap_mode = vk::SamplerMipmapMode::LINEAR;
        }
        if self.gives_integers {
            info.border_color = vk::BorderColor::INT_TRANSPARENT_BLACK;
        }
        // SAFETY: the settings need no feature.
        gpu.own("vkCreateSampler", unsafe { gpu.raw.create_sampler(&info, None) })
    }
}

/// One sampler of each kind that has been needed.
#[derive(Default)]
pub struct Samplers(HashMap<Kind, Owned<vk::Sampler>>);

impl Samplers {
    /// Makes those that the job's images may ask for.
    pub fn provide(&mut self, gpu: &Arc<Gpu>, job: &Job) -> Result<()> {
        for kind in job.resources.iter().map(Resource::image).chain([None]).map(Kind::of) {
            if let Entry::Vacant(missing) = self.0.entry(kind) {
                missing.insert(kind.create(gpu)?);
            }
        }
        Ok(())
    }

    /// The one with the settings of `image`, which is of a job that was provided for.
    pub fn of(&self, image: Option<&Image>) -> vk::Sampler {
        self.0[&Kind::of(image)].handle
    }
}
