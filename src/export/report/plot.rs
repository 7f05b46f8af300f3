//! Charts, and their rendering as SVG.

mod axis;
mod chart;
mod svg;

pub use axis::Axis;
pub use chart::{COLORS, Chart, ColorBar, Mark, Point, iter_estimate_values};
pub use svg::SVG_SIGNATURE;
