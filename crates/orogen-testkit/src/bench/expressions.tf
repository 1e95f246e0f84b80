locals {
  services = { for n in local.numbers : format("service-%06d", n) => {
    ports = [for offset in range(4) : 8000 + (n + offset) % 100]
    tags  = merge({ team = "platform" }, { zone = "z${n % 7}" })
  } }
  rules = flatten([for name, service in local.services : [
    for port in service.ports : merge(service.tags, { id = "${name}:${port}", port = port })
  ]])
  by_id   = { for rule in local.rules : rule.id => rule }
  by_zone = { for rule in local.rules : rule.zone => upper(rule.id)... }
  lines = [for name, service in local.services :
    "${name}%{for port in service.ports} ${port}%{if port % 2 == 0}!%{endif}%{endfor}"
  ]
}

output "rules" {
  value = length(local.by_id)
}

output "sum" {
  value = substr(sha256(jsonencode([local.by_id, local.by_zone, local.lines])), 0, 8)
}
