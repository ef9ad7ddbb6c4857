//! The sweep that a starter suggests, and a size of problem that suits all its workgroups.

use super::guess::Domain;
use super::shader::{Resizing, Shader};
use super::syntax::list;

const WIDTHS: [u32; 3] = [32, 64, 128];
const SQUARE_SIDES: [u32; 3] = [4, 8, 16];
const FLAT_SHAPES: [[u32; 3]; 3] = [[8, 8, 1], [16, 8, 1], [32, 4, 1]];
const DEEP_SHAPES: [[u32; 3]; 2] = [[4, 4, 4], [8, 4, 4]];
/// Small enough for any shader to finish on any device.
const SMALL_PROBLEM: u64 = 4096;
/// More would bury the rest of the starter.
const MOST_SUGGESTED_NAMES: usize = 4;

/// The text that varies the shader.
#[derive(Default)]
pub struct Sweep {
    /// Lines of `[sweep]`.
    pub axis_lines: Vec<String>,
    /// Lines of `[kernel]`.
    pub kernel_lines: Vec<String>,
    /// All that will run.
    workgroups: Vec<[u32; 3]>,
}

impl Sweep {
    pub fn of(shader: &Shader) -> Self {
        let own = shader.interface.workgroup;
        let [_, height, depth] = own;
        let mut sweep = Self::default();
        match shader.resizing {
            Resizing::Never => {}
            Resizing::Width => {
                sweep.workgroups = WIDTHS.map(|width| [width, height, depth]).into();
                sweep
                    .axis_lines
                    .push(format!("width = {}  # workgroup sizes to try; add axes of your own", list(WIDTHS)));
                sweep.kernel_lines.push(format!("workgroup = [\"width\", {height}, {depth}]"));
            }
            Resizing::Square => {
                sweep.workgroups = SQUARE_SIDES.map(|side| [side, side, depth]).into();
                sweep.axis_lines.push(format!("width = {}  # workgroup sizes to try", list(SQUARE_SIDES)));
                sweep.kernel_lines.push(format!("workgroup = [\"width\", \"width\", {depth}]"));
            }
            Resizing::ByForce => sweep.force(shader),
        }
        sweep.suggest_definitions(shader);
        sweep
    }

    /// Only as comments where another size could break the shader.
    fn force(&mut self, shader: &Shader) {
        let own = shader.interface.workgroup;
        let mut shapes = vec![own];
        let others = match shader.domain() {
            Domain::Line => &WIDTHS.map(|width| [width, 1, 1])[..],
            Domain::Plane => &FLAT_SHAPES,
            Domain::Volume => &DEEP_SHAPES,
        };
        shapes.extend(others.iter().filter(|shape| **shape != own));
        let axis = format!("shape = {}  # the first is the shader's own", list(shapes.iter().copied().map(list)));
        let kernel = ["workgroup = \"shape\"", "overrides = [\"workgroup\"]  # in place of the shader's own size"];
        let has_baked_size = shader.choices.constants.iter().any(|constant| !constant.workgroup_axes.is_empty());
        if shader.module.reflection.depends_on_workgroup() || has_baked_size {
            self.workgroups = vec![own];
            self.axis_lines
                .push("# The shader may count on its workgroup size: add a [verify] before you try others.".into());
            self.axis_lines.push(format!("# {axis}"));
            self.kernel_lines.extend(kernel.map(|line| format!("# {line}")));
        } else {
            self.workgroups = shapes;
            self.axis_lines.push(axis);
            self.kernel_lines.extend(kernel.map(String::from));
        }
    }

    fn suggest_definitions(&mut self, shader: &Shader) {
        let mut numbers = shader.request.source.defined_numbers();
        numbers.retain(|(_, number)| (2..=u64::from(u32::MAX)).contains(number));
        for (name, number) in numbers.into_iter().take(MOST_SUGGESTED_NAMES) {
            let axis = format!("{}_value", name.to_lowercase());
            self.axis_lines.push(format!("# {axis} = {}", list([number / 2, number, 2 * number])));
            self.kernel_lines.push(format!("# defines.{name} = \"${{{axis}}}\"  # and list \"{name}\" in `overrides`"));
        }
    }

    /// The least `side` from a small problem's on that whole workgroups cover, so that no invocation is past the end.
    pub fn side(&self, domain: Domain) -> u64 {
        let dimensions = match domain {
            Domain::Line | Domain::Plane => 2,
            Domain::Volume => 3,
        };
        let is_covered = |side: u64, workgroup: &[u32; 3]| match domain {
            Domain::Line => (side * side).is_multiple_of(workgroup[0].into()),
            _ => workgroup.iter().all(|size| side.is_multiple_of((*size).into())),
        };
        let mut suitable = (1..=SMALL_PROBLEM).filter(|side| side.pow(dimensions) >= SMALL_PROBLEM);
        let least = suitable.next().unwrap_or(1);
        (least..=SMALL_PROBLEM)
            .find(|side| self.workgroups.iter().all(|group| is_covered(*side, group)))
            .unwrap_or(least)
    }
}
