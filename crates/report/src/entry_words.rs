//! People's entries in words, for the hub's pages and the shell.

use crate::words::{Ruler, long_date};
use growth::{Correction, Note};
use store::Named;

/// A clause that starts with a capital.
pub fn describe_entry(note: &Note, named: Named, ruler: Ruler) -> String {
    let fruit = named.fruit.map_or("A fruit that is no longer found".to_owned(), |number| format!("Fruit {number}"));
    let on = note.date().map(|date| format!("on {}", long_date(date))).unwrap_or_default();
    let remarked = |remark: &str| if remark.is_empty() { String::new() } else { format!(": {remark}") };
    match note {
        Note::Caliper { diameter_mm, .. } => format!("{fruit} measured {} {on}", ruler.length(diameter_mm.0)),
        Note::Scale { mm_per_px, .. } => format!("Scale of {mm_per_px:.3} mm a pixel"),
        Note::Correction { correction, .. } => match correction {
            Correction::NotAFruit => format!("{fruit} is not a fruit"),
            Correction::NotOnThisTree => format!("{fruit} is not on this tree"),
            Correction::StillHanging => format!("{fruit} was still hanging {on}"),
            Correction::Dropped => format!("{fruit} had dropped {on}"),
            Correction::SameAs(_) => match named.other {
                Some(other) => format!("{fruit} is the same fruit as {other}"),
                None => format!("{fruit} is the same as one that is no longer found"),
            },
        },
        Note::Thinning { .. } => format!("Thinned {on}"),
        Note::Pick { .. } => format!("Picked {on}"),
        Note::Irrigation { remark, .. } => format!("Irrigated {on}{}", remarked(remark)),
        Note::Spray { remark, .. } => format!("Sprayed {on}{}", remarked(remark)),
        Note::Moved { .. } => format!("Moved to another tree {on}"),
        Note::Plan { target_mm, bloom, harvest, ball_mm, distance_m, .. } => {
            let parts = [
                target_mm.map(|target| format!("target {}", ruler.length(target.0))),
                bloom.map(|day| format!("bloom {}", long_date(day))),
                harvest.map(|day| format!("harvest {}", long_date(day))),
                ball_mm.map(|ball| format!("balls of {}", ruler.length(ball.0))),
                distance_m.map(|metres| format!("{} from the camera to the fruit", ruler.distance(metres))),
            ];
            let subject = if note.is_for_block() { "Plan" } else { "Scale" };
            format!("{subject}: {}", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
        }
        Note::Withdrawn { .. } => "An entry withdrawn".into(),
    }
}

impl Ruler {
    /// The unit of distances, and its length in metres. Those who measure fruit in inches pace in feet.
    pub fn distance_unit(&self) -> (&'static str, f32) {
        const FOOT_M: f32 = 0.3048;
        if self.unit == "in" { ("ft", FOOT_M) } else { ("m", 1.0) }
    }

    pub fn distance(&self, metres: f32) -> String {
        let (unit, unit_m) = self.distance_unit();
        format!("{:.2} {unit}", metres / unit_m)
    }
}
