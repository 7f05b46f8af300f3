//! Detection and selection of the SIMD instruction set.

use crate::Fault;

/// An instruction set. A value exists only if this CPU supports it.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel {
    name: &'static str,
    pub(crate) simd: fearless_simd::Level,
}

impl SimdLevel {
    /// The environment variable that forces a level.
    pub const ENVIRONMENT_VARIABLE: &str = "GENOSCORE_SIMD";

    /// The fastest level of this CPU.
    pub fn detect_best() -> Self {
        Self::detect_all()[0]
    }

    /// Every level of this CPU, the fastest first. The last is `portable`.
    pub fn detect_all() -> Vec<Self> {
        use fearless_simd::Level as Simd;
        let detected = Simd::new();
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            ("avx512", detected.as_avx512().map(Simd::Avx512)),
            #[cfg(target_arch = "x86_64")]
            ("avx2", detected.as_avx2().map(Simd::Avx2)),
            #[cfg(target_arch = "x86_64")]
            ("sse4", detected.as_sse4_2().map(Simd::Sse4_2)),
            #[cfg(target_arch = "aarch64")]
            ("neon", detected.as_neon().map(Simd::Neon)),
            ("portable", Some(Simd::fallback())),
        ];
        candidates.into_iter().filter_map(|(name, simd)| Some(Self { name, simd: simd? })).collect()
    }

    /// This CPU's instruction set extensions that affect the speed of the kernels.
    pub fn detect_cpu_features() -> Vec<&'static str> {
        #[allow(unused_macros)]
        macro_rules! detected {
            ($test:ident: $($name:tt)*) => { [$(($name, std::arch::$test!($name))),*].to_vec() };
        }
        let features: Vec<(&str, bool)> = cfg_select! {
            target_arch = "x86_64" => {
                detected!(is_x86_feature_detected: "sse4.2" "avx2" "bmi2" "fma" "avx512f" "avx512bw" "avx512vbmi2" "avx512vpopcntdq" "avx512vnni" "gfni")
            }
            target_arch = "aarch64" => { detected!(is_aarch64_feature_detected: "neon" "dotprod" "sve") }
            _ => { Vec::new() }
        };
        features.into_iter().filter_map(|(name, is_present)| is_present.then_some(name)).collect()
    }

    /// The level that [`Self::ENVIRONMENT_VARIABLE`] names, or the fastest if that is unset.
    ///
    /// # Errors
    ///
    /// If the variable names no level of this CPU.
    pub fn from_environment() -> Result<Self, Fault> {
        let Some(name) = std::env::var_os(Self::ENVIRONMENT_VARIABLE).filter(|name| !name.is_empty()) else {
            return Ok(Self::detect_best());
        };
        let levels = Self::detect_all();
        levels.iter().copied().find(|level| name.eq_ignore_ascii_case(level.name)).ok_or_else(|| {
            let names: Vec<_> = levels.iter().map(|level| level.name).collect();
            let setting = format!("{}={}", Self::ENVIRONMENT_VARIABLE, name.display());
            let remedy = format!("Unset it, or use one of: {}", names.join(", "));
            Fault::new(format!("{setting} is not an instruction set of this CPU"), remedy)
        })
    }

    /// Runs `task`, which must be `#[inline(always)]`, auto-vectorized for this level.
    #[inline]
    pub(crate) fn vectorize<T>(self, task: impl FnOnce() -> T) -> T {
        fearless_simd::dispatch!(self.simd, _simd => task())
    }

    /// `avx512`, `avx2`, `sse4`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        self.name
    }
}
