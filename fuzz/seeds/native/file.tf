    // Spacing, alignment and outdated forms.
variable zones { type = "list" }
variable   "tags"{
type=map
	default={ }
}
variable "shape" { type = set( object({size=optional(number,-1)}) ) }

resource server "web"{
count="${ var.enabled?2:0 }"   
name="web-${ count.index+1 }" # numbered
größe=3*-2- -1    // wide letters count once


      type = "string"
  zone="${var.zones[0]
  == "" ? null
  : var.zones . 0}"
network{
ports=[ 80,443 ]
rules=[{
from=1
},{
from=20
"to":30
}]
  }
script=<<-SH
     echo   ${ join( " ",var.zones ... ) }
     %{ for z in[1,2] ~}${ {a=z}.a }%{~ endfor }
   SH
ids=provider :: cloud :: ids( data.x [ * ] . id,data.y.*.id )
by_name={for k,v in var.tags:v=>k... if ! (k=="")}
/* a comment
      of two lines */
settings=merge(var.tags,{
a=/* inline */1
},
local.more)
}
