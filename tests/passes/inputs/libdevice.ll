; What the GPU has no exact instruction for becomes a call, in the right precision.
; CHECK: call double @__nv_erf(double %x)
; CHECK: call float @__nv_expf(float %y)
; CHECK: call double @__nv_fmod(double %x, double 3.0
; CHECK: call double @llvm.floor.f64(double %x)
define void @item(double %x, float %y, ptr %to) {
  %a = call double @erf(double %x)
  store double %a, ptr %to
  %b = call float @llvm.exp.f32(float %y)
  store float %b, ptr %to
  %c = frem double %x, 3.0
  store double %c, ptr %to
  %d = call double @floor(double %x)
  store double %d, ptr %to
  ret void
}
declare double @erf(double)
declare double @floor(double)
