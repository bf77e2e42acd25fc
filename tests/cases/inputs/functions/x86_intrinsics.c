#include <immintrin.h>

#include "digest.h"

#define NOTE(expression) \
  do { __typeof__(expression) value = (expression); note_bytes(digest, &value, sizeof value); } while (0)

static void sse2(Digest *digest, __m128i i, __m128i j, __m128 p, __m128 q, __m128d d, __m128d e, int n) {
  NOTE(_mm_min_ps(p, q)); NOTE(_mm_max_pd(d, e)); NOTE(_mm_min_sd(d, e)); NOTE(_mm_max_ss(p, q));
  NOTE(_mm_cmplt_sd(d, e)); NOTE(_mm_cmpge_ss(p, q)); NOTE(_mm_cmpneq_pd(d, e)); NOTE(_mm_sqrt_pd(_mm_mul_pd(d, d)));
  NOTE(_mm_comilt_sd(d, e)); NOTE(_mm_ucomige_ss(p, q)); NOTE(_mm_comineq_sd(d, e)); NOTE(_mm_comieq_ss(p, p));
  NOTE(_mm_cvtps_epi32(p)); NOTE(_mm_cvttps_epi32(q)); NOTE(_mm_cvtpd_epi32(d)); NOTE(_mm_cvttpd_epi32(e));
  NOTE(_mm_cvtpd_ps(d)); NOTE(_mm_cvtsd_ss(p, e)); NOTE(_mm_cvtsd_si64(d)); NOTE(_mm_cvttss_si32(p));
  NOTE(_mm_movemask_ps(p)); NOTE(_mm_movemask_pd(d)); NOTE(_mm_movemask_epi8(i));
  NOTE(_mm_slli_epi64(i, n)); NOTE(_mm_srli_epi32(i, n)); NOTE(_mm_srai_epi16(i, n));
  NOTE(_mm_sra_epi32(i, _mm_cvtsi32_si128(n))); NOTE(_mm_sll_epi16(i, j));
  NOTE(_mm_packs_epi32(_mm_srai_epi32(i, 15), j)); NOTE(_mm_packus_epi16(i, _mm_srai_epi16(j, 7)));
  NOTE(_mm_madd_epi16(i, j)); NOTE(_mm_mulhi_epi16(i, j)); NOTE(_mm_mulhi_epu16(i, j)); NOTE(_mm_mul_epu32(i, j));
  NOTE(_mm_avg_epu8(i, j)); NOTE(_mm_sad_epu8(i, j)); NOTE(_mm_adds_epi8(i, j));
  NOTE(_mm_cvtps_epi32(_mm_mul_ps(_mm_rsqrt_ps(_mm_set1_ps(n + 1)), _mm_set1_ps(2.2f))));
  NOTE(_mm_cvtps_epi32(_mm_mul_ps(_mm_rcp_ps(_mm_set1_ps(n + 1)), _mm_set1_ps(5.2f))));
  unsigned long long sum;
  NOTE(_addcarry_u64(n & 1, i[0], j[0], &sum)); NOTE(sum);
  NOTE(_subborrow_u64(n & 1, i[0], j[0], &sum)); NOTE(sum);
  _mm_prefetch((const char *)digest, _MM_HINT_T0);
  _mm_pause();
  _mm_mfence();
}

__attribute__((target("avx2,fma"))) static void avx2(Digest *digest, const void *bits, const float *floats,
                                                     const double *doubles) {
  const __m256i i = _mm256_lddqu_si256(bits), j = _mm256_loadu_si256((const __m256i *)bits + 1);
  const __m256 p = _mm256_loadu_ps(floats), q = _mm256_loadu_ps(floats + 8);
  const __m256d d = _mm256_loadu_pd(doubles), e = _mm256_loadu_pd(doubles + 4);
  NOTE(_mm256_hadd_pd(d, e)); NOTE(_mm256_hsub_ps(p, q)); NOTE(_mm256_hadd_epi32(i, j)); NOTE(_mm256_addsub_pd(d, e));
  NOTE(_mm256_fmaddsub_pd(d, e, d)); NOTE(_mm256_fmsubadd_ps(p, q, p)); NOTE(_mm256_dp_ps(p, q, 0xB5));
  NOTE(_mm_dp_pd(_mm256_castpd256_pd128(d), _mm256_castpd256_pd128(e), 0x31));
  NOTE(_mm256_floor_pd(d)); NOTE(_mm256_round_ps(p, _MM_FROUND_CUR_DIRECTION));
  NOTE(_mm_ceil_ss(_mm256_castps256_ps128(p), _mm256_castps256_ps128(q)));
  NOTE(_mm256_blendv_pd(d, e, d)); NOTE(_mm256_blendv_epi8(i, j, i)); NOTE(_mm256_cmp_ps(p, q, _CMP_NGE_UQ));
  NOTE(_mm256_shuffle_epi8(i, j)); NOTE(_mm256_permutevar_pd(d, i)); NOTE(_mm256_permutevar8x32_ps(p, j));
  NOTE(_mm256_testz_si256(i, j)); NOTE(_mm256_testc_si256(i, _mm256_and_si256(i, j)));
  NOTE(_mm256_srlv_epi32(i, _mm256_srli_epi32(j, 26))); NOTE(_mm256_packus_epi32(_mm256_srai_epi32(i, 14), j));
  NOTE(_mm256_cvtpd_ps(d)); NOTE(_mm256_cvttpd_epi32(d)); NOTE(_mm256_cvtps_epi32(p)); NOTE(_mm256_min_ps(p, q));
}

__attribute__((target("avx512f"))) static void avx512(Digest *digest, const float *floats, const double *doubles) {
  const __m512 p = _mm512_loadu_ps(floats);
  const __m512d d = _mm512_loadu_pd(doubles);
  NOTE(_mm512_floor_ps(p)); NOTE(_mm512_mask_roundscale_pd(d + 1, 0x5A, d, _MM_FROUND_TO_ZERO));
  NOTE(_mm512_cvtpd_epi32(d)); NOTE(_mm512_maskz_cvtps_epi32(0x1234, p)); NOTE(_mm512_cvttps_epi32(p));
  NOTE(_mm512_max_pd(d, -d));
}

// As Eigen writes it.
__attribute__((target("avx2,fma"))) static void fused_assembly(Digest *digest, __m128d d, __m128d e) {
  __m128d sum = d / 3;
  __asm__("vfmadd231pd %[a], %[b], %[c]" : [c] "+x"(sum) : [a] "x"(d), [b] "x"(e));
  NOTE(sum);
}

static void assembly(Digest *digest, long n, __m128d d, __m128d e) {
  long other = n + 1;
  __asm__ volatile("# a comment");
  __asm__ volatile("rep; nop" ::: "memory");
  __asm__("" : "+r"(n), "+r"(other));
  __asm__ volatile("" : "+m,r"(other) : : "memory");
  __asm__("maxpd %[a], %[result]" : [result] "+x"(d) : [a] "x"(e));
  NOTE(n * other);
  NOTE(d);
}

static int has_avx512;
__attribute__((constructor)) static void ask_processor(void) {
  __builtin_cpu_init();
  has_avx512 = __builtin_cpu_supports("avx512f");
}

double f(double x) {
  Digest digest = {0}, stream = {x * 1000};
  uint64_t bits[8];
  float floats[16];
  double doubles[8];
  for (int k = 0; k < 8; k++) bits[k] = draw(&stream);
  for (int k = 0; k < 16; k++) floats[k] = (int)(draw(&stream) % 64) / 4.0f - 8;
  for (int k = 0; k < 8; k++) doubles[k] = ((int)(draw(&stream) % 64) / 4.0 - 8) * (k == 1 ? 1e9 : 1);
  sse2(&digest, _mm_loadu_si128((__m128i *)bits), _mm_loadu_si128((__m128i *)bits + 1), _mm_loadu_ps(floats),
       _mm_loadu_ps(floats + 4), _mm_loadu_pd(doubles), _mm_loadu_pd(doubles + 2), x * 18);
  avx2(&digest, bits, floats, doubles);
  if (has_avx512) avx512(&digest, floats, doubles);
  fused_assembly(&digest, _mm_loadu_pd(doubles + 4), _mm_loadu_pd(doubles + 6));
  assembly(&digest, x * 100, _mm_loadu_pd(doubles), _mm_loadu_pd(doubles + 2));
  return result(&digest);
}
