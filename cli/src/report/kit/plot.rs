//! Charts on two axes. Positions are percentages of the frame, so a chart stretches to any width
//! while its lettering and lines keep their size.

use serde::Serialize;

use super::blocks::rounded;
use super::{Block, thousands};

/// A chart that is being put together. Each layer with a name is in the legend.
pub struct Plot {
    x: Axis,
    y: Axis,
    layers: Vec<Layer>,
}

/// What an axis measures.
pub struct Axis {
    title: String,
    is_share: bool,
    /// Values that are on the axis whatever is drawn.
    covers: Vec<f64>,
    /// Values in rising order, some of which are its ticks, with their names.
    names: Vec<(f64, String)>,
}

#[derive(Serialize)]
struct Layer {
    shape: &'static str,
    name: String,
    /// A line's corners. For columns, two opposite corners of each; for dots, the dot and the two
    /// ends of its whisker.
    points: Vec<[f64; 2]>,
}

/// A chart as the template takes it.
#[derive(Serialize)]
pub struct Drawing {
    x: Scale,
    y: Scale,
    layers: Vec<Layer>,
}

#[derive(Serialize)]
struct Scale {
    title: String,
    ticks: Vec<(f64, String)>,
    #[serde(skip)]
    ends: [f64; 2],
}

impl Axis {
    /// Numbers from 0 to as far as they go.
    pub fn number(title: &str) -> Self {
        Self { title: title.to_owned(), is_share: false, covers: vec![0.0], names: Vec::new() }
    }

    /// From 0% to 100%.
    pub fn share(title: &str) -> Self {
        Self { is_share: true, covers: vec![0.0, 1.0], ..Self::number(title) }
    }

    /// From the first of these values to the last, which are in rising order and go by their names.
    pub fn named(title: &str, names: Vec<(f64, String)>) -> Self {
        Self { names, ..Self::number(title) }
    }

    /// Starts near the lowest value drawn, and not at 0.
    pub fn zoomed(mut self) -> Self {
        self.covers.remove(0);
        self
    }

    fn scale(self, values: impl Iterator<Item = f64>) -> Scale {
        if let [(low, _), .., (high, _)] = self.names[..]
            && low < high
        {
            let mut scale = Scale { title: self.title, ticks: Vec::new(), ends: [low, high] };
            for (value, name) in self.names {
                // Ticks are a third of the axis apart, so that dates fit on a phone.
                let at = rounded(scale.place(value));
                let has_room =
                    scale.ticks.last().is_none_or(|last| at - last.0 >= 33.0 && at <= 67.0);
                if has_room || value == high && scale.ticks.last().is_some_and(|last| last.0 < at) {
                    scale.ticks.push((at, name));
                }
            }
            return scale;
        }
        let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
        let [low, high] = values.chain(self.covers).fold([f64::MAX, f64::MIN], widen);
        let [low, high] = match high - low {
            1e-9.. => [low, high],
            _ if high > 0.0 => [0.0, high],
            _ => [0.0, 1.0],
        };
        // The smallest step of 1, 2 or 5 units that needs at most five to span the values.
        let unit = 10f64.powf(((high - low) / 5.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|units| units * unit);
        let step = steps.into_iter().find(|step| step * 5.000001 >= high - low);
        let step = step.unwrap_or(10.0 * unit);
        let (first, last) =
            ((low / step + 1e-6).floor() as i64, (high / step - 1e-6).ceil() as i64);
        let (factor, sign) = if self.is_share { (100.0, "%") } else { (1.0, "") };
        let places = (-(factor * step).log10() - 1e-6).ceil().max(0.0) as usize;
        let tick = |index: i64| {
            let label = match index as f64 * step * factor {
                value @ 1e6.. => format!("{}M", rounded(value / 1e6)),
                value @ 1e3.. if step >= 1e4 => format!("{}k", rounded(value / 1e3)),
                value @ 1e3.. if places == 0 => thousands(value.round() as usize),
                value => format!("{value:.places$}{sign}"),
            };
            (rounded(100.0 * (index - first) as f64 / (last - first) as f64), label)
        };
        let ends = [first, last].map(|index| index as f64 * step);
        Scale { title: self.title, ticks: (first..=last).map(tick).collect(), ends }
    }
}

impl Scale {
    fn place(&self, value: f64) -> f64 {
        100.0 * (value - self.ends[0]) / (self.ends[1] - self.ends[0])
    }
}

impl Plot {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, layers: Vec::new() }
    }

    /// A line through `[x, y]` points.
    pub fn line(self, name: &str, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.layer("line", name, points.into_iter().map(|point| [point]))
    }

    /// A dashed line to compare the others with.
    pub fn guide(self, name: &str, from: [f64; 2], to: [f64; 2]) -> Self {
        self.layer("guide", name, [[from, to]])
    }

    /// A histogram of `[from, to, height]`.
    pub fn columns(self, name: &str, columns: impl IntoIterator<Item = [f64; 3]>) -> Self {
        let corners = |[from, to, height]: [f64; 3]| [[from, height], [to, 0.0]];
        self.layer("columns", name, columns.into_iter().map(corners))
    }

    /// Dots at `[x, y]`, each with a whisker over an interval of y.
    pub fn dots(self, name: &str, dots: impl IntoIterator<Item = ([f64; 2], [f64; 2])>) -> Self {
        let points = |([x, y], [low, high]): ([f64; 2], [f64; 2])| [[x, y], [x, low], [x, high]];
        self.layer("dots", name, dots.into_iter().map(points))
    }

    /// An upright line at `x`.
    pub fn mark(self, name: &str, x: f64) -> Self {
        self.layer("mark", name, [[[x, 0.0]]])
    }

    fn layer<const N: usize>(
        mut self,
        shape: &'static str,
        name: &str,
        items: impl IntoIterator<Item = [[f64; 2]; N]>,
    ) -> Self {
        let is_finite = |item: &[[f64; 2]; N]| item.as_flattened().iter().all(|it| it.is_finite());
        let points: Vec<_> = items.into_iter().filter(is_finite).flatten().collect();
        if !points.is_empty() {
            self.layers.push(Layer { shape, name: name.to_owned(), points });
        }
        self
    }
}

impl From<Plot> for Block {
    fn from(Plot { x, y, mut layers }: Plot) -> Self {
        let points = || layers.iter().flat_map(|layer| &layer.points);
        let (x, y) = (x.scale(points().map(|at| at[0])), y.scale(points().map(|at| at[1])));
        for point in layers.iter_mut().flat_map(|layer| &mut layer.points) {
            *point = [x.place(point[0]), 100.0 - y.place(point[1])].map(rounded);
        }
        Self::Plot(Drawing { x, y, layers })
    }
}

impl Drawing {
    pub(super) fn is_empty(&self) -> bool {
        self.layers.iter().all(|layer| matches!(layer.shape, "guide" | "mark"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        for (axis, values, expected) in [
            (Axis::share(""), &[0.3][..], "0% 20% 40% 60% 80% 100%"),
            (Axis::share("").zoomed(), &[0.87], "85% 90% 95% 100%"),
            (Axis::share("").zoomed(), &[1.0], "0% 20% 40% 60% 80% 100%"),
            (Axis::number(""), &[0.031], "0.00 0.01 0.02 0.03 0.04"),
            (Axis::number(""), &[-3.0, 4.0], "-4 -2 0 2 4"),
            (Axis::number(""), &[1200.0], "0 500 1,000 1,500"),
            (Axis::number(""), &[1.2e6], "0 500k 1M 1.5M"),
            (Axis::number(""), &[], "0.0 0.2 0.4 0.6 0.8 1.0"),
        ] {
            let ticks = axis.scale(values.iter().copied()).ticks;
            let labels: Vec<_> = ticks.into_iter().map(|(_, label)| label).collect();
            assert_eq!(labels.join(" "), expected);
        }
    }
}
