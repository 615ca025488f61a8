//! Everything that the model takes as known before it sees any evidence, with where it comes from.
//! Sizes are natural logarithms, so 0.05 is about 5% of a diameter. A spread is a standard deviation.
//! "Nagano" is the 1984–99 mean for Fuji at the Nagano fruit experiment station.

// The normal apple: weight rises exponentially, then in a straight line (Lakso's expolinear curve).

/// Relative gain in weight a day while cells divide. Fitted to Nagano's June to August.
pub const EARLY_RATE: f64 = 0.09;
/// Days after bloom at which the daily gain reaches half its full value. From the same fit.
pub const HALF_GAIN_AGE: f64 = 53.0;
/// A tree's vigour is stated as the diameter that this many days of full gain give. That is about harvest.
pub const VIGOUR_DAYS: f64 = 100.0;
/// Midway between Nagano's vigour, 88 mm, and that of the middle of the US box-count chart, 81 mm.
pub const USUAL_VIGOUR_MM: f64 = 84.0;
/// The box-count chart spans 62 to 92 mm, taken as two spreads each way.
pub const VIGOUR_SPREAD: f64 = 0.1;
/// Nagano's daily gain in weight as a share of its summer's, by days after the usual bloom.
pub const COOL_AUTUMN: [(f64, f64); 6] =
    [(115.0, 1.0), (131.0, 0.82), (146.0, 0.63), (161.0, 0.54), (176.0, 0.5), (240.0, 0.25)];
/// How much of that slowing an orchard has. A warm autumn has none, so the usual one is halfway.
pub const USUAL_AUTUMN: f64 = 0.5;
/// That of a value that is as likely anywhere from none to all.
pub const AUTUMN_SPREAD: f64 = 0.29;
/// Cold comes by the calendar, not by the crop's age, unless bloom is more than this many days from the usual.
pub const AUTUMN_KEEPS_ITS_DATE_DAYS: i32 = 25;
/// An early variety slows as it ripens, before any cold. It is given Nagano's slowing, moved to start this many days
/// before harvest: Nagano's Senshu, picked in late September, gains less from August on.
pub const RIPENING_DAYS: i32 = 50;
/// How much of that a variety has. Some gain steadily until they are picked, and some all but stop.
pub const USUAL_RIPENING: f64 = 0.5;
pub const RIPENING_SPREAD: f64 = 0.8;
/// Nagano's length over diameter, by diameter in mm. A young apple is taller than it is wide.
pub const TALLNESS: [(f64, f64); 5] = [(23.0, 1.109), (35.2, 0.983), (47.2, 0.917), (57.0, 0.893), (66.4, 0.885)];
/// An outline's radius goes as tallness to this power: a half, for a hanging fruit seen from the side.
pub const USUAL_TALLNESS_POWER: f64 = 0.5;
/// Fruit seen from below has none of it, and varieties differ.
pub const TALLNESS_POWER_SPREAD: f64 = 0.25;

// The crop's age.

/// Days. Bloom lasts a week or more, and the weeks after it may be warm or cold.
pub const STATED_BLOOM_SPREAD: f64 = 10.0;
/// Days. Apple districts bloom from early April to late May.
pub const ASSUMED_BLOOM_SPREAD: f64 = 15.0;
/// Log weight at the first evidence, beyond what age explains. Thinning and spring's warmth set the number of cells:
/// on 1 June Nagano's fruit has been as large as 33 mm, for its normal 23.
pub const EARLY_WEIGHT_SPREAD: f64 = 0.5;

// Weather, water and load.

/// The log of the daily gain has a value of its own this often.
pub const WEEK: i32 = 7;
/// About the normal curve. Over a season's last three months that makes a spread of 8% in the gain, which is what
/// made-up seasons need for their ranges to hold.
pub const WEATHER_SPREAD: f64 = 0.2;
/// A usual spell of weather fades in about this many days. A drought is a run of them.
pub const WEATHER_MEMORY_DAYS: f64 = 7.0;
/// A spell under way may last or may end, so this share of its depth is added to the spread of the weeks to come.
pub const SPELL_MAY_LAST: f64 = 1.0;
/// The curve turns only once a week, but one hot day or one shower changes a week's growth by about this share.
pub const WEEK_ROUGHNESS: f64 = 0.05;

// A crop with no built-in curve: the same form, held so loosely that the evidence shapes it.

/// Days from bloom to the first evidence, when no bloom is stated.
pub const UNKNOWN_CROP_AGE: i32 = 60;
pub const UNKNOWN_CROP_VIGOUR_SPREAD: f64 = 3.0;
pub const UNKNOWN_CROP_EARLY_WEIGHT_SPREAD: f64 = 1.0;
/// A stone fruit's gain halves and then trebles.
pub const UNKNOWN_CROP_WEATHER_SPREAD: f64 = 0.6;
/// Once it has a last season, that year's weather is in its curve, and its form is known only from that year.
pub const KNOWN_CROP_WEATHER_SPREAD: f64 = 0.45;

// Last season.

/// The share of an apple tree's departure from the normal curve that comes again: variety and site stay, load changes.
pub const HABIT_RECURS: f64 = 0.7;
/// The same for its weekly swings, which are as much weather as site.
pub const SWINGS_RECUR: f64 = 0.4;

// How the fruit of one tree differ.

/// Until readings say otherwise. With pace and head start, a tree's fruit then spans about five box counts.
pub const SIZE_SPREAD: f64 = 0.05;
/// Days. A cluster's king flower opens several days before the rest.
pub const HEAD_START_SPREAD: f64 = 4.0;
/// A fruit's growth as a share of the tree's.
pub const PACE_SPREAD: f64 = 0.06;
/// Fruit differ in size as SIZE_SPREAD says when they are this much below their vigour, in midsummer.
pub const MIDSUMMER: f64 = 0.5;
/// A fruit's own spurts, as shade and neighbours change, and the growth over which one comes and goes.
pub const SPURT_SPREAD: f64 = 0.01;
pub const SPURT_GROWTH: f64 = 1.0;

// Calipers.

/// Until readings say otherwise. Fruit is a few percent out of round, and is not held the same way twice.
pub const CALIPER_ERROR: f64 = 0.01;
/// Millimetres, beside that: the jaws miss the widest part of a fruit that hangs among leaves.
pub const CALIPER_ERROR_MM: f64 = 0.5;
/// A reading this many standard errors from what all else predicts is a slip: chance gives 1 in 150,000.
pub const SLIP_ERRORS: f64 = 4.5;

// The camera.

/// Until outlines say otherwise: 15 cm of canopy at 1.5 m.
pub const DISTANCE_SPREAD: f64 = 0.1;
/// People measure the fruit that they can reach, which may hang about one such spread nearer than the rest.
pub const MEASURED_FRUIT_NEARER: f64 = 0.08;
/// Balls hang among the fruit, but their middle may be 5 cm off the fruit's at 1.5 m.
pub const BALLS_NEARER: f64 = 0.03;
/// A distance that is paced or taped to a canopy, or one ball that a person pointed at: 15 cm in 2 m.
pub const STATED_SCALE_ERROR: f64 = 0.075;
/// One unhidden fruit's outline, until outlines say otherwise. The tracker's weights assume the same.
pub const OUTLINE_ERROR: f64 = 0.025;
/// One fruit swings, and leaves close over it, by this much over WANDER_DAYS, and by less over shorter times.
pub const WANDER_SPREAD: f64 = 0.025;
pub const WANDER_DAYS: f64 = 200.0;
/// All fruit turns and sags as it gains weight: 5 cm at 1.5 m. It looks like growth.
pub const DRIFT_SPREAD: f64 = 0.03;
/// The growth over which the drift changes, in which weight trebles.
pub const DRIFT_GROWTH: f64 = 0.35;
/// The scale of a camera that was moved, as matched from fruit at many distances.
pub const MOVE_ERROR: f64 = 0.02;
/// What light and the day's swelling do to all outlines of an unmoved camera.
pub const LIGHT_ERROR: f64 = 0.005;

// Tails.

/// Degrees of freedom of Student's t, the usual choice for robust fits.
pub const TAIL_FREEDOM: f64 = 4.0;
/// A spread that is learnt from the evidence starts with the weight of this many values.
pub const ASSUMED_VALUES: f64 = 5.0;
