//! Lengths on the tree and lengths in a photo, which only a scale turns into each other.

use serde::{Deserialize, Serialize};
use std::ops::{Add, Div, Mul, Sub};

macro_rules! length {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub f32);

        impl $name {
            pub fn abs(self) -> Self {
                Self(self.0.abs())
            }
        }

        /// The bare number, with the precision that is asked for.
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::num::ParseFloatError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }

        impl Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }

        impl Sub for $name {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self(self.0 - other.0)
            }
        }

        impl Mul<f32> for $name {
            type Output = Self;

            fn mul(self, factor: f32) -> Self {
                Self(self.0 * factor)
            }
        }

        impl Div<f32> for $name {
            type Output = Self;

            fn div(self, divisor: f32) -> Self {
                Self(self.0 / divisor)
            }
        }

        impl Div for $name {
            type Output = f32;

            fn div(self, other: Self) -> f32 {
                self.0 / other.0
            }
        }
    };
}

length! {
    /// Millimetres.
    Mm
}

length! {
    /// Pixels, of one photo or of a season's view.
    Px
}

impl Mm {
    pub const INCH: Self = Self(25.4);
}
