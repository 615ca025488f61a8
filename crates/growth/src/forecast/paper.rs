//! The growth curve of Hondo et al. 2022, fitted freely to one fruit.

use super::Estimate;
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use measure::{Day, Mm};
use nalgebra::{DVector, Dyn, Matrix3, OMatrix, Owned, U3, Vector3};

/// The paper counts days from 1 April, and its trees bloom on the 30th.
const ORIGIN_DAYS_BEFORE_BLOOM: i32 = 29;

/// Y = a / (1 + b·e^(cX)).
#[derive(Clone, Copy, Debug)]
pub struct Logistic {
    pub a: f64,
    pub b: f64,
    pub c: f64,
    covariance: Matrix3<f64>,
}

/// Fits ln b, which keeps b positive.
struct Problem<'a> {
    points: &'a [(f64, f64)],
    parameters: Vector3<f64>,
}

fn value_and_gradient(parameters: &Vector3<f64>, x: f64) -> (f64, Vector3<f64>) {
    let share = 1.0 / (1.0 + (parameters[1] + parameters[2] * x).exp());
    let steepness = -parameters[0] * share * (1.0 - share);
    (parameters[0] * share, Vector3::new(share, steepness, steepness * x))
}

impl LeastSquaresProblem<f64, Dyn, U3> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, U3>;
    type ParameterStorage = Owned<f64, U3>;

    fn set_params(&mut self, parameters: &Vector3<f64>) {
        self.parameters = *parameters;
    }

    fn params(&self) -> Vector3<f64> {
        self.parameters
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(DVector::from_iterator(
            self.points.len(),
            self.points.iter().map(|&(x, y)| value_and_gradient(&self.parameters, x).0 - y),
        ))
    }

    fn jacobian(&self) -> Option<OMatrix<f64, Dyn, U3>> {
        let rows: Vec<_> =
            self.points.iter().map(|&(x, _)| value_and_gradient(&self.parameters, x).1.transpose()).collect();
        Some(OMatrix::<f64, Dyn, U3>::from_rows(&rows))
    }
}

impl Logistic {
    /// Least squares on (X, Y). None with fewer than four points, or if they do not fix the curve.
    pub fn fit(points: &[(f64, f64)]) -> Option<Self> {
        let largest = points.iter().map(|point| point.1).reduce(f64::max).filter(|_| points.len() > 3)?;
        let start = Vector3::new(1.2 * largest, 0.025 * points[0].0 + (1.2 * largest / points[0].1 - 1.0).ln(), -0.025);
        let (fitted, report) = LevenbergMarquardt::new().minimize(Problem { points, parameters: start });
        let jacobian = fitted.jacobian()?;
        let noise = 2.0 * report.objective_function / (points.len() - 3) as f64;
        let covariance = (jacobian.transpose() * jacobian).try_inverse()? * noise;
        let [a, log_b, c] = fitted.parameters.into();
        covariance.iter().all(|value| value.is_finite()).then(|| Self { a, b: log_b.exp(), c, covariance })
    }

    /// One fruit's diameter at harvest, from its own readings in order of day.
    pub fn forecast(readings: &[(Day, Mm)], bloom: Day, harvest: Day) -> Option<Estimate> {
        let x = |day: Day| f64::from(day - bloom + ORIGIN_DAYS_BEFORE_BLOOM);
        let points: Vec<_> = readings.iter().map(|&(day, diameter)| (x(day), f64::from(diameter.0))).collect();
        Some(Self::fit(&points)?.at(x(harvest)))
    }

    /// The interval reflects the fit alone, not whether the curve suits the fruit.
    pub fn at(&self, x: f64) -> Estimate {
        let (value, gradient) = value_and_gradient(&Vector3::new(self.a, self.b.ln(), self.c), x);
        Estimate::new(value as f32, gradient.dot(&(self.covariance * gradient)).max(0.0).sqrt() as f32)
    }
}
