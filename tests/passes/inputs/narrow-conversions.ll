; A conversion to a small or an unsigned integer goes through the wide signed one, as on x86-64.
define void @item(double %x, ptr %to) {
; CHECK:      [[WIDE:%.+]] = fptosi double %x to i32
; CHECK-NEXT: trunc i32 [[WIDE]] to i8
  %byte = fptoui double %x to i8
  store i8 %byte, ptr %to
; CHECK:      [[WIDE:%.+]] = fptosi double %x to i64
; CHECK-NEXT: trunc i64 [[WIDE]] to i32
  %word = fptoui double %x to i32
  store i32 %word, ptr %to
; CHECK:      %plain = fptosi double %x to i32
  %plain = fptosi double %x to i32
  store i32 %plain, ptr %to
  ret void
}
