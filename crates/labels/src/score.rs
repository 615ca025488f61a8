//! Detection and outline measures, as Sa et al. 2016 and Hondo et al. 2022 define them.

use crate::{Object, Region};
use measure::{Fruit, Rect, Similarity};
use serde::Serialize;

/// Collects photos' results, then sums them up.
#[derive(Default)]
pub struct Tally {
    labelled: usize,
    /// Score, whether it matched a label, and the mask IoU if that label has a mask.
    found: Vec<(f32, bool, Option<f64>)>,
}

#[derive(Debug, Serialize)]
pub struct Scores {
    pub labelled: usize,
    /// These four count detections of at least the model's least score.
    pub found: usize,
    pub correct: usize,
    pub precision: f64,
    pub recall: f64,
    /// Where precision equals recall.
    pub f1: f64,
    /// The share of labels found at any score.
    pub detection_rate: f64,
    pub average_precision: f64,
    pub recall_at_precision_955: f64,
    pub mask_iou: Option<Spread>,
    /// (recall, precision) as the least score falls.
    #[serde(skip)]
    pub curve: Vec<(f64, f64)>,
}

#[derive(Debug, Serialize)]
pub struct Spread {
    pub count: usize,
    pub mean: f64,
    pub median: f64,
    pub variance: f64,
}

/// Adds the fruit that only another camera's photo has labels for, as in section 4 of Sa et al.
pub fn merge(labels: &mut Vec<Object>, others: &[Object], to_labels: Similarity, least_iou: f32) {
    let own = labels.len();
    for Object { class, bounds, ignore, .. } in others.iter().filter(|other| other.is_fruit()) {
        let [width, height] = [bounds.width(), bounds.height()].map(|side| side * to_labels.scale());
        let bounds = Rect::centered(to_labels.apply(bounds.center()), width, height);
        if labels[..own].iter().all(|label| label.bounds.iou(&bounds) < least_iou) {
            labels.push(Object { ignore: *ignore, ..Object::boxed(class, bounds) });
        }
    }
}

impl Tally {
    /// Gives each label to the best-scored detection whose box overlaps it by `least_iou`.
    pub fn add(&mut self, labels: &[&Object], found: &[&Fruit], least_iou: f32) {
        let (ignored, mut free): (Vec<&Object>, Vec<&Object>) = labels.iter().partition(|label| label.ignore);
        self.labelled += free.len();
        let mut ranked = found.to_vec();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        for fruit in ranked {
            let overlap = |label: &Object| label.bounds.iou(&fruit.visible_box);
            let best = (0..free.len()).max_by(|&a, &b| overlap(free[a]).total_cmp(&overlap(free[b])));
            if let Some(best) = best.filter(|&best| overlap(free[best]) >= least_iou) {
                let label = free.swap_remove(best);
                let outline = Region::Polygons(vec![fruit.outline.clone()]);
                let mask_iou =
                    label.whole.as_ref().or(label.visible.as_ref()).map(|mask| mask.raster().iou(&outline.raster()));
                self.found.push((fruit.score, true, mask_iou));
            } else if !ignored.iter().any(|label| overlap(label) >= least_iou) {
                self.found.push((fruit.score, false, None));
            }
        }
    }

    pub fn scores(mut self, min_score: f32) -> Scores {
        self.found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let share = |part: usize, all: usize| part as f64 / all.max(1) as f64;
        let mut hits = 0;
        let point = |(&(_, hit, _), count): (&(f32, bool, Option<f64>), usize)| {
            hits += usize::from(hit);
            (share(hits, self.labelled), share(hits, count))
        };
        let curve: Vec<(f64, f64)> = self.found.iter().zip(1..).map(point).collect();
        let (mut best_precision, mut average_precision) = (0.0f64, 0.0);
        for (point, found) in curve.iter().zip(&self.found).rev() {
            best_precision = best_precision.max(point.1);
            average_precision += best_precision * share(usize::from(found.1), self.labelled);
        }
        let kept = &self.found[..self.found.partition_point(|found| found.0 >= min_score)];
        let correct = kept.iter().filter(|found| found.1).count();
        Scores {
            labelled: self.labelled,
            found: kept.len(),
            correct,
            precision: share(correct, kept.len()),
            recall: share(correct, self.labelled),
            f1: curve.iter().take(self.labelled).next_back().map_or(0.0, |point| point.0),
            detection_rate: curve.last().map_or(0.0, |point| point.0),
            average_precision,
            recall_at_precision_955: curve
                .iter()
                .filter(|point| point.1 >= 0.955)
                .map(|point| point.0)
                .fold(0.0, f64::max),
            mask_iou: Spread::of(kept.iter().filter_map(|found| found.2).collect()),
            curve,
        }
    }
}

impl Spread {
    fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let count = values.len();
        let median = (values.get(count / 2)? + values[(count - 1) / 2]) / 2.0;
        let mean = values.iter().sum::<f64>() / count as f64;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64;
        Some(Self { count, mean, median, variance })
    }
}
