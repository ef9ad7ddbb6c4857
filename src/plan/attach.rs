//! Checks that a resource suits the binding that it is given to, and records how it is used.

use super::bind::describe;
use super::job::{Image, Resource, ResourceKind};
use crate::data::scalar::{Format, Sampled, Scalar};
use crate::shader::{Binding, Descriptor, View};
use crate::support::error::Result;

const CUBE_FACES: u32 = 6;

pub fn attach(binding: &Binding, resource: &mut Resource) -> Result<()> {
    let attached = match &mut resource.kind {
        ResourceKind::Buffer { texels } => attach_buffer(binding, resource.contents.scalar, texels),
        ResourceKind::Image(image) => attach_image(binding, image),
    };
    attached
        .map_err(|error| error.context(format_args!("`{}` cannot be bound to {}", resource.name, describe(binding))))
}

/// `texels` is the format in which shaders read the buffer, if any does.
fn attach_buffer(binding: &Binding, scalar: Scalar, texels: &mut Option<Format>) -> Result<()> {
    if !binding.descriptor.takes_buffer() {
        return Err("that takes one of the `[images]`".into());
    }
    let Some(wanted) = &binding.image else { return Ok(()) };
    let format = match &wanted.format {
        Some(name) => Format::named(name).ok(),
        None => Format::holding(scalar, 1, Sampled::of(scalar)),
    };
    if let Some(format) = format
        && format.sampled == wanted.sampled
        && texels.as_ref().is_none_or(|earlier| *earlier == format)
    {
        *texels = Some(format);
        return Ok(());
    }
    Err(format!("its texels cannot be read from {} elements", scalar.name()).into())
}

fn attach_image(binding: &Binding, image: &mut Image) -> Result<()> {
    if binding.descriptor.takes_buffer() {
        return Err("that takes one of the `[buffers]`".into());
    }
    let Some(wanted) = &binding.image else { return Ok(()) };
    let name = &image.format.name;
    if let Some(declared) = &wanted.format
        && *declared != image.format.without_curve().name
    {
        return Err(format!("the shader declares the format {declared}, not {name}").into());
    }
    if wanted.sampled != image.format.sampled {
        return Err(format!("the shader reads {:?} values, which {name} does not give", wanted.sampled).into());
    }
    check_view(image, wanted.view)?;
    image.view = wanted.view;
    if binding.descriptor == Descriptor::StorageImage {
        image.stored = true;
    } else {
        image.sampled = true;
    }
    Ok(())
}

fn check_view(image: &Image, view: View) -> Result<()> {
    let sizes = view.dimensions + usize::from(view.layered || view.cube);
    let [width, height, layers] = image.extent;
    let is_cube = width == height && (layers == CUBE_FACES || (view.layered && layers.is_multiple_of(CUBE_FACES)));
    let is_viewed_otherwise = (image.stored || image.sampled || image.drawn) && image.view != view;
    let has_more_sizes = image.extent.iter().skip(sizes).any(|size| *size > 1);
    if is_viewed_otherwise || has_more_sizes || (view.cube && !is_cube) {
        return Err(
            format!("its extent must have {sizes} sizes, the same for every shader; a cube's is [n, n, 6]").into()
        );
    }
    Ok(())
}
