; A logarithm that only one side needs goes behind a branch. A product does not.
; CHECK:      br i1
; CHECK:      %logarithm = call double @llvm.log.f64(double %x)
; CHECK-NEXT: br label
; CHECK:      [[FIRST:%.+]] = phi double [ %logarithm, {{.*}} ], [ 0.0
; CHECK:      select i1 %is_positive, double %square, double [[FIRST]]
define double @item(double %x) {
  %is_positive = fcmp ogt double %x, 0.0
  %logarithm = call double @llvm.log.f64(double %x)
  %first = select i1 %is_positive, double %logarithm, double 0.0
  %square = fmul double %x, %x
  %second = select i1 %is_positive, double %square, double %first
  ret double %second
}
