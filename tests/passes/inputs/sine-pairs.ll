; Only a sine and a cosine of one angle are joined.
; CHECK:      [[BOTH:%.+]] = call { double, double } @llvm.sincos.f64(double %x)
; CHECK-NEXT: [[SINE:%.+]] = extractvalue { double, double } [[BOTH]], 0
; CHECK-NEXT: [[COSINE:%.+]] = extractvalue { double, double } [[BOTH]], 1
; CHECK-NEXT: %other = call double @llvm.cos.f64(double %y)
; CHECK-NEXT: fdiv double [[SINE]], [[COSINE]]
define double @item(double %x, double %y) {
  %cosine = call double @llvm.cos.f64(double %x)
  %other = call double @llvm.cos.f64(double %y)
  %sine = call double @llvm.sin.f64(double %x)
  %ratio = fdiv double %sine, %cosine
  %sum = fadd double %ratio, %other
  ret double %sum
}
