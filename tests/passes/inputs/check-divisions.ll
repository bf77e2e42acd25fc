; A division that x86 would trap stops the item first. One by a harmless constant needs no test.
; CHECK:      icmp eq i32 %b, 0
; CHECK:      icmp eq i32 {{.*}}, -2147483648
; CHECK:      icmp eq i32 %b, -1
; CHECK:      call void @ferry_device_stop
; CHECK:      %quotient = sdiv i32 %a, %b
; CHECK-NEXT: %third = sdiv i32 %quotient, 3
define i32 @item(i32 noundef %a, i32 noundef %b) {
  %quotient = sdiv i32 %a, %b
  %third = sdiv i32 %quotient, 3
  ret i32 %third
}
