//! Renders a chart as SVG. Lengths are in pixels, unless they are converted by [`to_units`].

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::chart::{Chart, ColorBar, Layer, LegendEntry, Mark, Style};
use crate::export::report::format::sanitize_text;

/// The start of every plot, which distinguishes it from a user's SVG file.
pub const SVG_SIGNATURE: &str = "<svg class=\"genoscore\"";
const LEGEND_ROW_HEIGHT: i32 = 18;
/// An upper estimate of the width of a label's character.
const CHARACTER_WIDTH: i32 = 7;
const FOREGROUND: RGBColor = RGBColor(34, 34, 34);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// plotters rounds coordinates to integers, so the drawing has ten units per pixel.
const fn to_units(pixels: i32) -> i32 {
    10 * pixels
}

fn get_font(pixels: i32) -> TextStyle<'static> {
    // plotters divides a font's size by 1.24.
    ("Helvetica, Arial, sans-serif", 1.24 * f64::from(to_units(pixels))).into_font().color(&FOREGROUND)
}

fn draw_text(area: &Area<'_>, text: &str, x: i32, y: i32, alignment: HPos) -> DrawResult {
    let font = get_font(12).pos(Pos::new(alignment, VPos::Center));
    area.draw_text(&sanitize_text(text), &font, (to_units(x), to_units(y)))
}

/// From top to bottom: the plot with its axes, the color bar and the legend.
struct Layout {
    left_margin: i32,
    right_margin: i32,
    plot_width: i32,
    plot_height: i32,
    legend_top: i32,
    legend_column_width: i32,
    legend_column_count: i32,
    width: i32,
    height: i32,
}

impl Layout {
    fn new(chart: &Chart) -> Self {
        let title_width = if chart.y.title.is_empty() { 18 } else { 36 };
        let left_margin = CHARACTER_WIDTH * chart.y.get_max_label_length() as i32 + title_width;
        let right_margin = 14.max(CHARACTER_WIDTH * chart.x.get_max_label_length() as i32 / 2);
        let plot_width = left_margin + chart.width + right_margin;
        let plot_height = chart.height + 58;
        let legend_top = plot_height + if chart.color_bar.is_some() { 54 } else { 0 };
        let max_label_length =
            chart.legend.iter().map(|entry| entry.label.chars().count()).max().unwrap_or(0);
        let legend_column_width = 42 + CHARACTER_WIDTH * max_label_length as i32;
        let legend_column_count = ((plot_width - left_margin) / legend_column_width).max(1);
        let legend_row_count = chart.legend.len().div_ceil(legend_column_count as usize) as i32;
        Self {
            left_margin,
            right_margin,
            plot_width,
            plot_height,
            legend_top,
            legend_column_width,
            legend_column_count,
            width: plot_width.max(left_margin + legend_column_width - 10),
            height: legend_top + legend_row_count * LEGEND_ROW_HEIGHT + 8,
        }
    }
}

impl Chart {
    pub fn render_svg(&self) -> String {
        let layout = Layout::new(self);
        let Layout { width, height, .. } = layout;
        let [view_width, view_height] = [width, height].map(|pixels| to_units(pixels) as u32);
        let mut body = String::new();
        let draw = |root: Area<'_>| {
            root.fill(&WHITE)?;
            self.draw_plot(&root, &layout)?;
            self.draw_color_bar(&root, layout.left_margin, layout.plot_height + 4)?;
            self.draw_legend(&root, &layout)?;
            root.present()
        };
        let backend = SVGBackend::with_string(&mut body, (view_width, view_height));
        draw(backend.into_drawing_area()).expect("drawing to a string cannot fail");
        // The first line is plotters' own opening tag.
        let mut shapes = body.split_once('\n').map_or("", |(_, shapes)| shapes).replace(" opacity=\"1\"", "");
        if self.color_bar.is_some() {
            // Antialiasing would leave seams between the rectangles of a heat map.
            shapes = shapes.replace("stroke=\"none\"", "shape-rendering=\"crispEdges\"");
        }
        format!(
            "{SVG_SIGNATURE} xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {view_width} {view_height}\" stroke-linejoin=\"round\">\n{shapes}"
        )
    }

    fn draw_plot(&self, root: &Area<'_>, layout: &Layout) -> DrawResult {
        let area = root.clone().shrink((0, 0), (to_units(layout.plot_width), to_units(layout.plot_height)));
        let mut plot = ChartBuilder::on(&area)
            .margin_top(to_units(12))
            .margin_right(to_units(layout.right_margin))
            .margin_left(to_units(4))
            .margin_bottom(to_units(4))
            .x_label_area_size(to_units(42))
            .y_label_area_size(to_units(layout.left_margin - 4))
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        let mut mesh = plot.configure_mesh();
        if !self.y.title.is_empty() {
            mesh.y_desc(sanitize_text(&self.y.title));
        }
        mesh.bold_line_style(RGBColor(232, 232, 232).stroke_width(to_units(1) as u32))
            .axis_style(FOREGROUND.stroke_width(to_units(1) as u32))
            .set_all_tick_mark_size(to_units(4))
            .label_style(get_font(12))
            .axis_desc_style(get_font(13))
            .x_desc(sanitize_text(&self.x.title))
            .draw()?;
        let is_plottable = |&(x, y): &(f64, f64)| self.x.is_plottable(x) && self.y.is_plottable(y);
        for Layer { style, points } in &self.layers {
            let points_per_mark =
                if matches!(style.mark, Mark::ErrorBars | Mark::Rectangles) { 2 } else { 1 };
            let marks = points.chunks(points_per_mark).filter(|points| points.iter().all(is_plottable));
            draw_marks(root, *style, marks.flatten().map(|point| plot.backend_coord(point)).collect())?;
        }
        Ok(())
    }

    fn draw_color_bar(&self, root: &Area<'_>, left: i32, top: i32) -> DrawResult {
        let Some(ColorBar { axis, colors }) = &self.color_bar else { return Ok(()) };
        let get_edge = |index: i32| to_units(left) + to_units(self.width) * index / colors.len() as i32;
        for (index, &color) in (0..).zip(colors) {
            let corners = vec![(get_edge(index), to_units(top)), (get_edge(index + 1), to_units(top + 12))];
            draw_marks(root, Style { mark: Mark::Rectangles, color }, corners)?;
        }
        for tick in &axis.ticks {
            let x = left + (axis.normalize_value(tick.value) * f64::from(self.width)) as i32;
            draw_text(root, &tick.label, x, top + 22, HPos::Center)?;
        }
        draw_text(root, &axis.title, left + self.width / 2, top + 39, HPos::Center)
    }

    fn draw_legend(&self, root: &Area<'_>, layout: &Layout) -> DrawResult {
        for (index, LegendEntry { style, label }) in (0..).zip(&self.legend) {
            let x = layout.left_margin + index % layout.legend_column_count * layout.legend_column_width;
            let y = layout.legend_top + 15 + index / layout.legend_column_count * LEGEND_ROW_HEIGHT;
            let offsets: &[_] = match style.mark {
                Mark::Dots | Mark::SmallDots | Mark::Rings => &[(11, 0)],
                Mark::Rectangles => &[(5, -6), (17, 6)],
                _ => &[(0, 0), (22, 0)],
            };
            draw_marks(
                root,
                *style,
                offsets.iter().map(|(dx, dy)| (to_units(x + dx), to_units(y + dy))).collect(),
            )?;
            draw_text(root, label, x + 28, y, HPos::Left)?;
        }
        Ok(())
    }
}

/// `points` and stroke widths are in units.
fn draw_marks(area: &Area<'_>, Style { mark, color }: Style, mut points: Vec<(i32, i32)>) -> DrawResult {
    if matches!(mark, Mark::Line | Mark::Dashed | Mark::SmallDots) {
        // Detail below one pixel would only enlarge the file.
        points.dedup_by(|a, b| (a.0 - b.0).abs() + (a.1 - b.1).abs() < to_units(1));
    }
    let radius = if mark == Mark::SmallDots || points.len() > 40 { to_units(2) } else { to_units(7) / 2 };
    let stroke = color.stroke_width(18);
    match mark {
        Mark::Line => area.draw(&PathElement::new(points, stroke)),
        Mark::Dashed => area.draw(&DashedPathElement::new(points, to_units(6), to_units(3), stroke)),
        Mark::ReferenceLine => {
            area.draw(&DashedPathElement::new(points, to_units(4), to_units(4), color.stroke_width(10)))
        }
        Mark::Dots | Mark::SmallDots => {
            points.iter().try_for_each(|&point| area.draw(&Circle::new(point, radius, color.filled())))
        }
        Mark::Rings => points.iter().try_for_each(|&point| {
            area.draw(&Circle::new(point, to_units(5), WHITE.stroke_width(40)))?;
            area.draw(&Circle::new(point, to_units(5), stroke))
        }),
        Mark::ErrorBars => {
            points.chunks(2).try_for_each(|ends| area.draw(&PathElement::new(ends, color.stroke_width(14))))
        }
        Mark::Rectangles => {
            let (rectangles, _) = points.as_chunks();
            rectangles.iter().try_for_each(|&corners| area.draw(&Rectangle::new(corners, color.filled())))
        }
    }
}
