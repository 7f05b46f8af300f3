//! The content of a plot, in data coordinates.

use plotters::style::RGBColor;

use super::axis::Axis;
use crate::numeric::stats::Estimate;

/// The Okabe-Ito palette, which is distinguishable with every common form of color blindness.
pub const COLORS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];
const GRAY: RGBColor = RGBColor(110, 110, 110);

/// An x and a y coordinate, as plotters takes them.
pub type Point = (f64, f64);

/// How the points of a layer are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Line,
    Dashed,
    /// A thin dashed line.
    ReferenceLine,
    Dots,
    SmallDots,
    /// Circles with a white outline, which are visible on any background.
    Rings,
    /// A thin line between each pair of points.
    ErrorBars,
    /// A rectangle for each pair of opposite corners.
    Rectangles,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub mark: Mark,
    pub color: RGBColor,
}

pub struct Layer {
    pub style: Style,
    pub points: Vec<Point>,
}

pub struct LegendEntry {
    pub style: Style,
    pub label: String,
}

/// A color scale whose `colors` divide `axis` into equal parts.
pub struct ColorBar {
    pub axis: Axis,
    pub colors: Vec<RGBColor>,
}

pub struct Chart {
    pub x: Axis,
    pub y: Axis,
    /// The size of the plotting area, in pixels.
    pub width: i32,
    pub height: i32,
    /// In drawing order.
    pub layers: Vec<Layer>,
    pub legend: Vec<LegendEntry>,
    pub color_bar: Option<ColorBar>,
}

impl Chart {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, width: 400, height: 280, layers: Vec::new(), legend: Vec::new(), color_bar: None }
    }

    pub fn new_square(x: Axis, y: Axis) -> Self {
        Self { width: 320, height: 320, ..Self::new(x, y) }
    }

    /// A chart with a row for each of `names`, at y = 0, 1 and so on.
    pub fn with_named_rows(x: Axis, names: impl IntoIterator<Item = String>) -> Self {
        let y = Axis::categorical(names);
        Self { width: 330, height: 24 * y.ticks.len().max(3) as i32, ..Self::new(x, y) }
    }

    pub fn add_layer(
        &mut self,
        mark: Mark,
        color: RGBColor,
        points: impl IntoIterator<Item = Point>,
    ) -> &mut Self {
        self.layers.push(Layer { style: Style { mark, color }, points: points.into_iter().collect() });
        self
    }

    /// Adds the last layer to the legend.
    pub fn add_legend_entry(&mut self, label: impl Into<String>) {
        self.legend
            .extend(self.layers.last().map(|layer| LegendEntry { style: layer.style, label: label.into() }));
    }

    /// Adds a dot with an error bar for each position and estimate. `to_point` maps a position and a value to
    /// x, y.
    pub fn add_estimates(&mut self, estimates: &[(f64, Estimate)], to_point: fn(f64, f64) -> Point) {
        let mut limits = Vec::new();
        for &(position, estimate) in estimates {
            limits.extend(estimate.interval.into_iter().flatten().map(|limit| to_point(position, limit)));
        }
        self.add_layer(Mark::ErrorBars, COLORS[0], limits);
        let dots = estimates.iter().map(|(position, estimate)| to_point(*position, estimate.value));
        self.add_layer(Mark::Dots, COLORS[0], dots);
    }

    pub fn add_horizontal_line(&mut self, y: f64) {
        self.add_layer(Mark::ReferenceLine, GRAY, self.x.bounds.map(|x| (x, y)));
    }

    pub fn add_vertical_line(&mut self, x: f64) {
        self.add_layer(Mark::ReferenceLine, GRAY, self.y.bounds.map(|y| (x, y)));
    }

    /// Adds the line y = x.
    pub fn add_diagonal(&mut self) {
        self.add_layer(Mark::ReferenceLine, GRAY, self.x.bounds.map(|x| (x, x)));
    }
}

/// The values that an axis must span to show `estimate`.
pub fn iter_estimate_values(estimate: Estimate) -> impl Iterator<Item = f64> {
    estimate.interval.into_iter().flatten().chain([estimate.value])
}
